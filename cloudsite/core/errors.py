"""Refusals that a user should read. Each service presents them in its own format; commands print them."""

from http import HTTPStatus


class CloudError(Exception):
    """`message` says what is wrong and what to do. `code` is the service's machine-readable name for it."""

    status = 500

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.headers: dict[str, str] = {}

    @property
    def title(self) -> str:
        """The status in words, such as `Not Found`."""
        return HTTPStatus(self.status).phrase


class BadRequest(CloudError):
    status = 400


class InvalidField(BadRequest):
    """One field of a request is wrong. `field` is its dotted path."""

    def __init__(self, field: str, reason: str, code: str | None = None) -> None:
        super().__init__(f"Invalid input for field/attribute {field}. {reason}", code)
        self.field = field
        self.reason = reason


class Unauthorized(CloudError):
    status = 401


class Forbidden(CloudError):
    status = 403


class NotFound(CloudError):
    status = 404


class MethodNotAllowed(CloudError):
    status = 405


class NotAcceptable(CloudError):
    status = 406


class Conflict(CloudError):
    status = 409


class PreconditionFailed(CloudError):
    status = 412


class TooLarge(CloudError):
    status = 413


class UnsupportedMediaType(CloudError):
    status = 415


class TooManyRequests(CloudError):
    status = 429


class Unavailable(CloudError):
    status = 503
