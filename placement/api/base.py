"""What every Placement route shares: error bodies, content negotiation and cache headers."""

import uuid
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

import orjson
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.utils.html import format_html
from django.utils.http import http_date

from cloudsite.core import context
from cloudsite.core.errors import BadRequest, CloudError, NotAcceptable, UnsupportedMediaType
from cloudsite.core.http import ApiRequest, ApiView, Response, Schema, Service, UnsupportedVersion, Version
from cloudsite.core.http.negotiation import wants_html
from cloudsite.core.http.schemas import SchemaViolation
from cloudsite.core.policy import Policy
from cloudsite.core.values import looks_like_uuid
from placement import versions
from placement.queries import providers
from placement.solver.cloud import Provider

JSON = "application/json"
PREFIX = "placement"


def _error(error: CloudError, request: ApiRequest) -> dict[str, Any]:
    details = {
        "status": error.status,
        "title": error.title,
        "detail": _detail(error),
        "request_id": context.current().request_id,
    }
    if request.microversion >= versions.ERROR_CODES:
        details["code"] = getattr(error, "wire_code", "placement.undefined_code")
    if isinstance(error, UnsupportedVersion):
        details |= {"min_version": str(error.minimum), "max_version": str(error.maximum)}
    return {"errors": [details]}


class _Placement(Service):
    """It gives an error as text or HTML to a client that does not accept JSON."""

    def error_response(self, error: CloudError, request: ApiRequest) -> HttpResponseBase:
        if _accepts_json(request):
            return super().error_response(error, request)
        title = f"{error.status} {error.title}"
        kind, text = "text/plain", f"{title}\n\n{_detail(error)}\n"
        if "text/html" in request.META["HTTP_ACCEPT"]:
            kind, text = "text/html", format_html("<h1>{}</h1>\n<p>{}</p>\n", title, _detail(error))
        return HttpResponse(text, f"{kind}; charset=utf-8", error.status, headers=error.headers)


PLACEMENT = _Placement(
    "placement",
    versions.VERSIONS,
    error_format=_error,
    own_headers=lambda: {"Vary": "openstack-api-version, accept"},
    checks_body_before_policy=False,
)


class PlacementView(ApiView):
    service = PLACEMENT

    def check_request(self, request: ApiRequest) -> None:
        super().check_request(request)
        if request.method == "GET" and not self.public and not _accepts_json(request):
            raise NotAcceptable(f"Only {JSON} is provided.")

    @property
    def policy(self) -> Policy:
        """The one that this request's handler declares."""
        assert self.endpoint
        return self.endpoint.policies[0]

    def provider(self) -> Provider:
        """The one that the path names."""
        return providers.get(self.request.caller, canonical(self.kwargs["uuid"]), self.policy)

    def body(self, schema: Schema) -> Any:
        """A refusal by the policy, or a missing provider, is reported before any fault in the body."""
        self.request.caller.require(self.policy)
        try:
            return self._read(schema)
        except BadRequest:
            if "uuid" in self.kwargs:
                self.provider()
            raise

    def _read(self, schema: Schema) -> Any:
        environ = self.request.META
        media_type = environ.get("CONTENT_TYPE", "").partition(";")[0].strip().lower()
        if not media_type and self.request.raw_body:
            raise BadRequest("content-type header required when content-length > 0")
        if media_type != JSON:
            raise UnsupportedMediaType(f"The media type {media_type or None} is not supported, use {JSON}")
        try:
            return self.request.json(schema)
        except SchemaViolation as violation:
            raise BadRequest(f"JSON does not validate: {_describe(violation)}") from None

    def answer(
        self, data: Any, changed_at: float | None = None, *, status: int = 200, at: str = ""
    ) -> Response:
        """`changed_at` defaults to now. `at` is the path of a thing that was just made."""
        headers = self.location(at) if at else {}
        if self.request.microversion >= versions.CACHE_HEADERS:
            headers |= {"Cache-Control": "no-cache", "Last-Modified": http_date(changed_at)}
        return Response(data, status=status, headers=headers)

    def location(self, path: str) -> dict[str, str]:
        return {"Location": f"{self.request.base_url}/{PREFIX}/{path}"}

    def href(self, path: str) -> str:
        return f"{urlsplit(self.request.base_url).path}/{PREFIX}/{path}"


def check(value: Any, schema: Schema, version: Version, refusal: str) -> None:
    try:
        schema.check(value, version)
    except SchemaViolation as violation:
        raise BadRequest(f"{refusal}: {_describe(violation)}") from None


def check_query(request: ApiRequest, schema: Schema, version: Version | None = None) -> None:
    """Of a repeated parameter, check the first and the last: Placement takes now one, now the other."""
    first, last = ({key: values[end] for key, values in request.query.lists()} for end in (0, -1))
    for query in [first] if first == last else [first, last]:
        check(query, schema, version or request.microversion, "Invalid query string parameters")


def fragment(value: Any) -> orjson.Fragment:
    """Its JSON, to keep for later answers. The bytes are copied, since orjson's own take over a kilobyte."""
    return orjson.Fragment(bytes(memoryview(orjson.dumps(value))))


def canonical(text: str) -> str:
    """A UUID in lower case with hyphens. Other text stays as it is, and will name nothing."""
    if not looks_like_uuid(text):
        return text
    return text.lower() if len(text) == 36 else str(uuid.UUID(text))


def distinct_uuids(texts: Iterable[str], field: str) -> list[str]:
    """The canonical forms, which must all differ."""
    uuids = [canonical(text) for text in texts]
    if len(set(uuids)) < len(uuids):
        raise BadRequest(f"JSON does not validate: {field} has non-unique elements.")
    return uuids


def _describe(violation: SchemaViolation) -> str:
    *path, keyword = violation.error.absolute_schema_path
    where = "".join(f"[{part!r}]" for part in path)
    return f"{violation.reason} Failed validating {keyword!r} in schema{where}, on {violation.field}."


def _detail(error: CloudError) -> str:
    if isinstance(error, UnsupportedVersion):
        return f"Unacceptable version header: {error.asked}. Use {error.minimum} to {error.maximum}."
    return " ".join(error.message.splitlines())  # The CLI shows only a detail's last line.


def _accepts_json(request: ApiRequest) -> bool:
    accept = request.META.get("HTTP_ACCEPT", "").strip()
    return accept in ("", JSON, "*/*") or request._request.accepts(JSON) or wants_html(request)
