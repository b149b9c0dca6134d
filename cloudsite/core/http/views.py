"""The base of every API view. DRF's `initial` runs the steps, and this fits each to OpenStack's ways."""

import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from django.http import HttpRequest
from rest_framework.response import Response
from rest_framework.views import APIView

from cloudsite.core import context
from cloudsite.core.errors import BadRequest, Forbidden, MethodNotAllowed
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.service import Service
from cloudsite.core.microversions import Version
from cloudsite.core.policy import Policy

log = logging.getLogger(__name__)

_UNDECLARED = Endpoint()


class ApiView(APIView):
    service: ClassVar[Service]
    public: ClassVar[bool] = False
    """Whether every method works without a token."""
    listed: ClassVar[bool] = True
    """Whether the browsable API offers it. A route that only explains what is missing is not."""
    row_keys: ClassVar[tuple[str, ...]] = ("id", "uuid")
    """In a list, the fields of a row that its own path ends with."""
    lists_deleted = False
    """Set by a handler whose list may hold deleted things, so that its page tries a row before linking it."""
    link_without_project: ClassVar[str | None] = ""
    """Its `link_query` for a reader who has no project."""
    related: ClassVar[Mapping[str, str]] = {}
    """Paths in other services that its page links to, by label. They may use its own path's parameters."""
    endpoints: ClassVar[Mapping[str, Endpoint]] = {}
    """By method, in place of `@endpoint`, for handlers that several views inherit."""

    request: ApiRequest
    deferred_policies: tuple[Policy, ...] = ()
    """Set by the permission class: this request may succeed only if its action passes one of them."""
    http_method_names = ["get", "post", "put", "patch", "delete", "head"]

    @classmethod
    def endpoint_for(cls, method: str) -> Endpoint | None:
        name = method.lower()
        handler = getattr(cls, name, None) if name in cls.http_method_names else None
        if handler is None:
            return cls.endpoint_for("get") if name == "head" else None
        return cls.endpoints.get(name) or getattr(handler, "endpoint", _UNDECLARED)

    @classmethod
    def methods_at(cls, version: Version) -> list[str]:
        described = ((name, cls.endpoint_for(name)) for name in cls.http_method_names if name != "head")
        return [name.upper() for name, each in described if each and each.exists_at(version)]

    @classmethod
    def link_query(cls, project_id: str | None) -> str | None:
        """The query that a link to it needs, for a reader of that project. None if a link is not enough."""
        return "" if project_id else cls.link_without_project

    @cached_property
    def endpoint(self) -> Endpoint | None:
        """What this request's handler declares. None if the method has no handler."""
        return self.endpoint_for(self.request.method or "")

    @property
    def is_public(self) -> bool:
        return self.public or (self.endpoint is not None and self.endpoint.public)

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

    def determine_version(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        # In OpenStack, Keystone's middleware answers 401 before the service has seen the request.
        if not self.is_public:
            self.perform_authentication(request)
            if request.user is None:
                self.check_permissions(request)
        determined = super().determine_version(request, *args, **kwargs)
        self.check_request(request)
        return determined

    def check_request(self, request: ApiRequest) -> None:
        """Refuse what is wrong whoever asks. It runs once the version is known, and before any 403."""
        _refuse_nul(request)
        if self.endpoint and not self.endpoint.exists_at(request.microversion):
            message = f"The resource could not be found at version {request.microversion}."
            raise self.endpoint.otherwise(message)

    def perform_authentication(self, request: Any) -> None:
        """A public route ignores credentials, so a stale cookie cannot stop a login or a health check."""
        if not self.is_public and (caller := request.user) is not None:
            current = context.current()
            current.user_id, current.project_id = caller.user_id, caller.project_id

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise MethodNotAllowed(f"The method {request.method} is not allowed for this resource.")

    def finalize_response(self, request: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        if response is None and self.endpoint:
            response = Response(status=self.endpoint.status)
        awaited = self.deferred_policies
        if awaited and response.status_code < 400 and not any(map(request.caller.has_passed, awaited)):
            log.error("%s answered %s without checking %s.", type(self), request.method, awaited[0].name)
            response = self.handle_exception(Forbidden(awaited[0].refusal))
        self.headers = self.service.headers(request)
        return super().finalize_response(request, response, *args, **kwargs)


NATIVE = Service("cloudsite")


class NativeView(ApiView):
    """A view of Cloudsite's own API, under /cloudsite/v1/: what OpenStack's bodies have no room for."""

    service = NATIVE


def _refuse_nul(request: ApiRequest) -> None:
    if "\0" in request.path:
        raise BadRequest("The path must not contain a NUL character.")
    query = request.META.get("QUERY_STRING", "")
    if "%00" in query or "\0" in query:
        names = (name for name, values in request.query.lists() if "\0" in name + "".join(values))
        raise BadRequest(f"The parameter {next(names, '')[:64]!r} must not contain a NUL character.")
