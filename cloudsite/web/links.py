"""The links of one page. It shows only those that its reader can follow, at the microversions they chose."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from django.http import FileResponse, QueryDict

from cloudsite.core.errors import CloudError
from cloudsite.core.http import ApiRequest, ApiView
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.permissions import may_be_allowed
from cloudsite.core.microversions import UNVERSIONED
from cloudsite.web import forms, sitemap

MAX_TRIALS = 100
"""Of the URLs in one answer that must be tried, those past this many stay plain text."""


class Link(NamedTuple):
    label: str
    url: str | None


class Links:
    def __init__(self, view: ApiView, request: ApiRequest) -> None:
        self._view = view
        self._request = request
        self._segments = request.path.strip("/").split("/")
        self.prefix = self._segments[0]
        self.path = quote(request.path.rstrip("/"))
        self._rows = self.path.removesuffix("/detail") + "/"
        self.label = sitemap.label(self.path)
        # The rows of a list often link to the same thing, such as an image.
        self.to = cache(self._to)
        self._trials: dict[str, bool] = {}

    def in_answer(self, url: str) -> str | None:
        """Where a URL in the answer leads. What it names may be gone, as a server's flavor may."""
        link = self.to(url)
        if link is None:
            return None
        path = link.removeprefix(self._request.base_url).partition("?")[0]
        is_listed = path.startswith(self._rows) and not self._view.lists_deleted
        if is_listed or path == self.path or not self._names_a_thing(path):
            return link
        if path not in self._trials and len(self._trials) < MAX_TRIALS:
            self._trials[path] = self._tried(path) is not None
        return link if self._trials.get(path) else None

    def to_row(self, id: str) -> str | None:
        return self.in_answer(f"{self._rows}{quote(id, safe='')}")

    def collections(self, prefix: str | None = None) -> list[Link]:
        """Those of a service, by default the page's own."""
        paths = sitemap.collections().get(prefix or self.prefix, ())
        return [Link(sitemap.label(path), url) for path in paths if (url := self.to(path))]

    def by_service(self) -> list[tuple[str, str, list[Link]]]:
        """Each service's name, purpose and collections, unless the reader can open none."""
        every = ((prefix, about, self.collections(prefix)) for prefix, about in sitemap.services().items())
        return [each for each in every if each[-1]]

    def breadcrumbs(self) -> list[Link]:
        paths = list(accumulate(f"/{quote(segment)}" for segment in self._segments))
        above = [self._tried(path) if self._names_a_thing(path) else self.to(path) for path in paths[:-1]]
        return [Link(*pair) for pair in zip(self._segments, [*above, None], strict=True)]

    def nearby(self) -> list[Link]:
        """What can be read under this thing, and what other services hold of it."""
        parameters = {name: quote(str(value), safe="") for name, value in self._view.kwargs.items()}
        paths = {path.rpartition("/")[2]: path for path in self._below()}
        paths |= {label: template.format(**parameters) for label, template in self._view.related.items()}
        return [Link(label, url) for label, path in paths.items() if (url := self._tried(path))]

    def form(self, method: str) -> forms.Form | None:
        """For a request to the page's own URL."""
        own = sitemap.Match(type(self._view), self._view.kwargs)
        return forms.offer(self._request, own, method, self._request.get_full_path())

    def forms_below(self) -> Iterator[forms.Form]:
        """The routes under this thing that no link can reach, such as a server's `action`."""
        for path in self._below():
            if (found := sitemap.match(path)) and found.view.listed and not found.view.endpoint_for("GET"):
                suffix = path.rpartition("/")[2]
                for method in found.view.methods_at(self._request.microversion):
                    if form := forms.offer(self._request, found, method, path, suffix):
                        yield form

    def _below(self) -> list[str]:
        return sitemap.below(type(self._view), self.path)

    def _names_a_thing(self, path: str) -> bool:
        found = sitemap.match(path)
        return found is not None and bool(found.parameters)

    def _to(self, url: str) -> str | None:
        """Where a link to a URL of this cloud should lead, if anywhere."""
        root = self._request.base_url if url.startswith(self._request.base_url + "/") else ""
        path, _, query = url.removeprefix(root).partition("?")
        # Nova's `bookmark` links name no version, and nothing is served at them.
        for candidate in (path, sitemap.with_version(path)):
            found = sitemap.match(candidate)
            if found and (declared := found.view.endpoint_for("GET")):
                needed = found.view.link_query(getattr(self._request.user, "project_id", None))
                if needed is None or not self._can_read(candidate, found, declared):
                    return None
                return f"{root}{candidate}?{query or needed}".removesuffix("?")
        return None

    def _can_read(self, path: str, found: sitemap.Match, declared: Endpoint) -> bool:
        versions = found.view.service.versions
        try:
            version = versions.negotiate(self._request.META) if versions else UNVERSIONED
        except CloudError:
            return False
        if not declared.exists_at(version):
            return False
        # Of several policies, the first is the one for a request with no parameters.
        plain = replace(declared, policy=declared.policies[:1])
        # The rows that the page has just listed exist, so a thousand of them need not each be looked up.
        is_row = found.parameters and path.startswith(self._rows)
        if is_row and may_be_allowed(self._request, replace(plain, target=None), {}):
            return True
        return found.view.public or may_be_allowed(self._request, plain, found.parameters)

    def _tried(self, path: str) -> str | None:
        """For the few links whose answer depends on the thing itself: a node may have no allocation."""
        url, found = self.to(path), sitemap.match(path)
        if url is None or found is None or not found.view.listed:
            return None
        trial = copy(self._request._request)
        trial.method, trial.GET = "GET", QueryDict()
        trial.path = trial.path_info = unquote(path)
        trial.META = {**trial.META, "REQUEST_METHOD": "GET", "QUERY_STRING": ""}
        # The reader did not ask, so it is not counted against them.
        response: Any = found.view.as_view(throttle_classes=())(trial, **found.parameters)
        if isinstance(response, FileResponse) and response.file_to_stream:
            response.file_to_stream.close()
        return url if response.status_code < 400 else None
