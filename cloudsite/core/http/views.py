"""The base of every API view: authenticate, pick the microversion, answer errors in its service's way."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from rest_framework.exceptions import APIException
from rest_framework.views import APIView

from cloudsite.core import context
from cloudsite.core.errors import BadRequest, CloudError, MethodNotAllowed, NotFound, Unauthorized
from cloudsite.core.http.microversions import Version
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.schemas import Schema
from cloudsite.core.http.service import Service

log = logging.getLogger(__name__)

Handler = TypeVar("Handler", bound=Callable[..., HttpResponseBase])


@dataclass(frozen=True)
class Endpoint:
    since: Version | None = None
    until: Version | None = None
    body: Schema | None = None
    public: bool = False
    otherwise: type[CloudError] = NotFound

    def exists_at(self, version: Version) -> bool:
        return (self.since is None or version >= self.since) and (self.until is None or version < self.until)


_PLAIN = Endpoint()


def endpoint(
    *,
    since: Version | None = None,
    until: Version | None = None,
    body: Schema | None = None,
    public: bool = False,
    otherwise: type[CloudError] = NotFound,
) -> Callable[[Handler], Handler]:
    """Describe a handler. It exists from `since` up to but not at `until`, and answers `otherwise` outside.

    `body` is for the OpenAPI document; the handler still calls `request.json(body)`, at the point where
    the service checks it. A `public` handler needs no token.
    """

    def describe(handler: Handler) -> Handler:
        handler.endpoint = Endpoint(since, until, body, public, otherwise)  # type: ignore[attr-defined]
        return handler

    return describe


class ApiView(APIView):
    service: ClassVar[Service]
    public: ClassVar[bool] = False
    """Whether every method works without a token."""
    listed: ClassVar[bool] = True
    """Whether the browsable API offers it. A route that only explains what is missing is not."""

    request: ApiRequest
    http_method_names = ["get", "post", "put", "patch", "delete", "head"]

    @classmethod
    def endpoint_for(cls, method: str) -> Endpoint | None:
        name = method.lower()
        handler = getattr(cls, name, None) if name in cls.http_method_names else None
        if handler is None:
            return cls.endpoint_for("get") if name == "head" else None
        return getattr(handler, "endpoint", _PLAIN)

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> ApiRequest:
        return ApiRequest(
            request,
            authenticators=self.get_authenticators(),
            negotiator=self.get_content_negotiator(),
            parser_context=self.get_parser_context(request),
        )

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {}

    def initial(self, request: Any, *args: Any, **kwargs: Any) -> None:
        self.format_kwarg = None
        request.accepted_renderer, request.accepted_media_type = self.perform_content_negotiation(request)
        described = self.endpoint_for(request.method)
        if not (self.public or (described and described.public)):
            caller = request.caller
            current = context.current()
            current.user_id, current.project_id = caller.user_id, caller.project_id
        request.version, request.versioning_scheme = self.determine_version(request, *args, **kwargs)
        _refuse_nul(request)
        if described and not described.exists_at(request.microversion):
            raise described.otherwise(f"The resource could not be found at version {request.microversion}.")

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise MethodNotAllowed(f"The method {request.method} is not allowed for this resource.")

    def handle_exception(self, exc: Exception) -> Any:
        error = _as_cloud_error(exc)
        if isinstance(error, MethodNotAllowed):
            error.headers.setdefault("Allow", ", ".join(self._methods_at(self.request.microversion)))
        if isinstance(error, Unauthorized):
            error.headers.setdefault("WWW-Authenticate", f'Keystone uri="{self.request.base_url}/identity"')
        return self.service.error_response(error, self.request)

    def finalize_response(self, request: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        self.headers = self.service.headers(request)
        return super().finalize_response(request, response, *args, **kwargs)

    def _methods_at(self, version: Version) -> list[str]:
        described = ((name, self.endpoint_for(name)) for name in self.http_method_names if name != "head")
        return [name.upper() for name, each in described if each and each.exists_at(version)]


def _refuse_nul(request: ApiRequest) -> None:
    if "\0" in request.path:
        raise BadRequest("The path must not contain a NUL character.")
    query = request.META.get("QUERY_STRING", "")
    if "%00" in query or "\0" in query:
        names = (name for name, values in request.query.lists() if "\0" in name + "".join(values))
        raise BadRequest(f"The parameter {next(names, '')[:64]!r} must not contain a NUL character.")


def _as_cloud_error(error: Exception) -> CloudError:
    if isinstance(error, CloudError):
        return error
    if isinstance(error, SuspiciousOperation):
        return BadRequest(str(error))
    if isinstance(error, APIException):
        refusal = CloudError(str(error.detail))
        refusal.status = error.status_code
        return refusal
    log.error("Unexpected error", exc_info=error)
    request_id = context.current().request_id
    return CloudError(f"Unexpected error. The operator can find it in the log under {request_id}.")
