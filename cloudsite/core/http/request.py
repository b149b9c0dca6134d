"""A request as views see it."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from django.http import QueryDict
from rest_framework.request import Request

from cloudsite.core import values
from cloudsite.core.configuration import PUBLIC_URL
from cloudsite.core.errors import Unauthorized, UnsupportedMediaType
from cloudsite.core.http import bodies
from cloudsite.core.http.schemas import Schema
from cloudsite.core.microversions import UNVERSIONED, Version
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller

MAX_PAGE = Option("max_page_size", 1000, "The most rows in one page of a list.")

NEEDS_AUTHENTICATION = "The request you have made requires authentication."


class ApiRequest(Request):
    microversion: Version = UNVERSIONED

    @property
    def caller(self) -> Caller:
        caller: object = self.user
        if not isinstance(caller, Caller):
            raise Unauthorized(NEEDS_AUTHENTICATION)
        return caller

    @cached_property
    def base_url(self) -> str:
        """The cloud's root, with no trailing slash."""
        return PUBLIC_URL.value.rstrip("/") or f"{self._request.scheme}://{self._request.get_host()}"

    @cached_property
    def raw_body(self) -> bytes:
        return bodies.read(self._request)

    @property
    def upload(self) -> Any:
        """The body as a file of any size, chunked or not."""
        return bodies.stream(self._request)

    def json(self, schema: Schema | None = None) -> Any:
        """The body, checked against the schema for this microversion."""
        if schema is not None:
            schema.check(self._parsed, self.microversion)
        return self._parsed

    @cached_property
    def _parsed(self) -> Any:
        media_type = (self._request.content_type or "").lower()
        # The browsable API aside, a browser's form cannot send a JSON type to another site.
        if self.raw_body and media_type and "json" not in media_type:
            raise UnsupportedMediaType(f"The media type {media_type} is not supported, use application/json")
        return bodies.parse(self.raw_body)

    @cached_property
    def query(self) -> QueryDict:
        """The query string, without the browsable API's own `format`."""
        query: QueryDict = self._request.GET
        if query.get("format") in ("api", "json"):
            query = query.copy()
            del query["format"]
        return query

    def flag(self, name: str) -> bool | None:
        """A boolean parameter; None if absent. A bare `?name` is true."""
        text = self.query.get(name)
        return None if text is None else values.flag(name, text)

    def integer(self, name: str, *, minimum: int = 0, maximum: int = values.INT32) -> int | None:
        text = self.query.get(name)
        return None if text is None else values.integer(name, text, minimum, maximum)

    def choice(self, name: str, choices: Collection[str], refusal: str = values.ONE_OF) -> str | None:
        text = self.query.get(name)
        return None if text is None else values.choice(name, text, choices, refusal)

    def page_size(self, default: int | None = None, *, least: int = 0) -> int:
        """The `limit` asked for, capped. Zero asks for the most."""
        asked = self.integer("limit", minimum=least, maximum=values.INT64)
        return min((default if asked is None else asked) or MAX_PAGE.value, MAX_PAGE.value)

    def next_page(self, marker: object, **changes: object) -> str:
        """This URL, continued after `marker`."""
        query = self._request.GET.copy()
        for name, value in {**changes, "marker": marker}.items():
            query[name] = str(value)
        return f"{self.base_url}{self._request.path}?{query.urlencode()}"
