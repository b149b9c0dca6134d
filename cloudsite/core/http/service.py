"""What differs between the APIs: their microversions, their headers and the shape of their errors."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from django.http.response import HttpResponseBase
from rest_framework.response import Response

from cloudsite.core import context
from cloudsite.core.errors import CloudError
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.microversions import UNVERSIONED, Microversions


@dataclass(eq=False)
class Service:
    """Each API declares one, perhaps of a subclass. The defaults are those of Cloudsite's own API."""

    name: str
    versions: Microversions | None = None
    _: KW_ONLY
    error_format: Callable[[CloudError, ApiRequest], Any] | None = None
    own_headers: Callable[[], Mapping[str, str]] = dict
    checks_body_before_policy: bool = True
    """Whether a forbidden request with a bad body is a 400 rather than a 403."""

    def error_body(self, error: CloudError, request: ApiRequest) -> Any:
        if self.error_format:
            return self.error_format(error, request)
        details = {"code": error.status, "message": error.message}
        return {"error": {**details, "request_id": context.current().request_id}}

    def error_response(self, error: CloudError, request: ApiRequest) -> HttpResponseBase:
        return Response(self.error_body(error, request), status=error.status, headers=error.headers)

    def headers(self, request: ApiRequest) -> dict[str, str]:
        """Added to every reply, errors too. The request id is added already."""
        if self.versions and request.microversion != UNVERSIONED:
            return {**self.versions.headers(request.microversion), **self.own_headers()}
        return dict(self.own_headers())
