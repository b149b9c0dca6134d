"""How a screen is declared and served. Each gets the same login, CSRF check, policy and error handling."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import urlencode, urlsplit

from django.core import paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from cloudsite.console.merged import Merged
from cloudsite.core import context
from cloudsite.core.db import CONTROL, DatabaseUnavailable
from cloudsite.core.db.deadlines import deadline
from cloudsite.core.errors import BadRequest, CloudError, Conflict, TooManyRequests
from cloudsite.core.http.throttling import ProjectRateThrottle
from cloudsite.core.policy import Caller, Policy
from cloudsite.web import login
from cloudsite.web.middleware import PAGE_HEADERS

log = logging.getLogger(__name__)

Context = dict[str, Any]
T = TypeVar("T")
LONGEST_PARAMETER = 1000
ROWS = 50
LOGIN_SECONDS = 3
"""How long a panel waits for the control database to say who is asking, before the page warns."""
SECTIONS = {
    "": {"": "Overview"},
    "Cloud": {"servers": "Servers", "volumes": "Volumes", "networks": "Networks"},
    "Library": {"images": "Images", "flavors": "Flavors", "keypairs": "Keypairs"},
    "Hardware": {
        "hosts": "Hosts",
        "cells": "Cells",
        "migrations": "Migrations",
        "providers": "Placement",
        "nodes": "Bare metal",
    },
    "Manage": {
        "projects": "Projects",
        "users": "Users",
        "operations": "Operations",
        "upgrades": "Upgrades",
        "audit": "Audit",
        "account": "Your account",
    },
}
"""The side bar. Each person sees the pages that their policy lets them open."""
TABS = {
    "servers": {"server-groups": "Server groups"},
    "volumes": {"snapshots": "Snapshots", "backends": "Back ends"},
    "networks": {
        "routers": "Routers",
        "floating-ips": "Floating IPs",
        "security-groups": "Security groups",
        "topology": "Topology",
    },
    "hosts": {"aggregates": "Aggregates and zones", "recovery": "Recovery"},
    "nodes": {"allocations": "Allocations"},
}
"""The pages that share an entry of the side bar with its own."""
TITLES = {route: title for pages in (*SECTIONS.values(), *TABS.values()) for route, title in pages.items()}
_ENTRY_OF = {route: entry for entry, pages in TABS.items() for route in pages}


class OtherLogin(Conflict):
    """All of a browser's tabs share one login, and another has changed it since this page was shown."""

    def __init__(self, caller: Caller) -> None:
        where = f"project {caller.project_name}" if caller.project_id else "the whole system"
        super().__init__(
            f"Another tab has switched to {where}, as {caller.user_name}, so nothing was done. "
            "Reload this page to work there, or switch back in that tab."
        )


@dataclass(frozen=True)
class Visit:
    """One request of someone who is logged in."""

    request: HttpRequest
    caller: Caller
    id: str = ""
    """What the screen is about, if it is about one thing."""

    def get(self, name: str) -> str:
        return self.request.GET.get(name, "").strip()

    def paginate(
        self, rows: Sequence[T] | QuerySet[Any, T] | Merged[T], parameter: str = "page", size: int = ROWS
    ) -> "paginator.Page[T]":
        """The page that the URL names. A number past the end, as after a delete, gives the last."""
        asked = self.get(parameter)
        number = max(int(asked), 1) if asked.isascii() and asked.isdigit() else 1
        return paginator.Paginator(cast("Sequence[T]", rows), size).get_page(number)

    def render(self, template: str, values: Context, status: int = 200) -> HttpResponse:
        values = {"caller": self.caller, "id": self.id, "query": self.request.GET, **values}
        return render(self.request, f"console/{template}.html", values, status=status)


@dataclass(frozen=True)
class Screen:
    route: str
    policy: Policy | None
    """None lets in anyone who is logged in. The queries and actions behind it still authorise."""

    methods = ("GET", "HEAD")

    def as_view(self) -> Callable[..., HttpResponse]:
        @require_http_methods(self.methods)
        @csrf_protect
        def view(request: HttpRequest, id: str = "") -> HttpResponse:
            response = self._serve(request, id or request.GET.get("id", ""))
            response["X-Console"] = "1"  # The page's script shows no other answer as it is.
            return response

        return view

    def admits(self, caller: Caller) -> bool:
        return self.policy is None or caller.may(self.policy)

    def answer(self, visit: Visit) -> HttpResponse:
        raise TypeError("Each kind of screen says how it answers.")

    def refuse(self, request: HttpRequest, caller: Caller | None, error: CloudError) -> HttpResponse:
        """There is no `caller` while the control database is down."""
        return render(request, "console/parts/problem.html", {"error": error}, status=error.status)

    def while_logging_in(self) -> AbstractContextManager[object]:
        return nullcontext()

    def _serve(self, request: HttpRequest, id: str) -> HttpResponse:
        try:
            with self.while_logging_in():
                caller = login.caller_of(request)
        except CloudError as error:  # The control database is down.
            return self.refuse(request, None, error)
        if caller is None:
            return _to_login(request)
        serving = context.current()
        serving.user_id, serving.project_id = caller.user_id, caller.project_id
        visit = Visit(request, caller, id)
        try:
            _check_rate(request)
            if request.headers.get("X-Shown-To", _identity(caller)) != _identity(caller):
                raise OtherLogin(caller)
            if self.policy:
                caller.require(self.policy)
            _check_address(visit)
            return self.answer(visit)
        except CloudError as error:
            no_control = isinstance(error, DatabaseUnavailable) and error.alias == CONTROL
            response = self.refuse(request, None if no_control else caller, error)
            for name, value in error.headers.items():
                response[name] = value
            return response
        except Exception:
            log.exception("%s %s failed", request.method, request.path)
            failure = CloudError(f"Something went wrong. The API's log has it under {serving.request_id}.")
            return self.refuse(request, caller, failure)


@dataclass(frozen=True)
class Page(Screen):
    name: str
    section: str
    read: Callable[[Visit], Context | HttpResponse]

    def answer(self, visit: Visit) -> HttpResponse:
        values = self.read(visit)
        if isinstance(values, HttpResponse):
            return values
        response = visit.render(self.name, self._frame(visit) | values)
        if origin := values.get("frames"):
            policy = PAGE_HEADERS["Content-Security-Policy"]
            response["Content-Security-Policy"] = f"{policy}; frame-src {origin}"
        return response

    def refuse(self, request: HttpRequest, caller: Caller | None, error: CloudError) -> HttpResponse:
        if caller is None:
            return render(request, "web/refused.html", {"message": error.message}, status=error.status)
        visit = Visit(request, caller)
        title = {403: "Not allowed", 404: "Not found"}.get(error.status, "This page cannot be shown")
        return visit.render("refused", self._frame(visit) | {"title": title, "error": error}, error.status)

    def _frame(self, visit: Visit) -> Context:
        groups = []
        for heading, pages in SECTIONS.items():
            if allowed := [(route, pages[route]) for route in pages if declared[route].admits(visit.caller)]:
                groups.append((heading, allowed))
        entry = _ENTRY_OF.get(self.section, self.section)
        tabs = (
            [each for each in (entry, *TABS.get(entry, ())) if declared[each].admits(visit.caller)]
            if entry in TABS
            else []
        )
        frame = {
            "groups": groups,
            "section": f"/{entry}",
            "title": TITLES.get(self.section, ""),
            "route": self.route,
            "tabs": [(each, TITLES[each]) for each in tabs] if self.route in tabs and len(tabs) > 1 else [],
            "shown_to": _identity(visit.caller),
        }
        if self.route != self.section:  # Another project has other things, so switching leads to their list.
            frame["here"] = f"/{self.section}"
        return login.account(visit.request, visit.caller) | frame


@dataclass(frozen=True)
class Panel(Screen):
    seconds: int
    read: Callable[[Visit], Context]

    def answer(self, visit: Visit) -> HttpResponse:
        values = self.read(visit)
        missing = sorted(context.current().missing_cells)
        return visit.render(self.route, {"missing_cells": missing, **values})

    def refuse(self, request: HttpRequest, caller: Caller | None, error: CloudError) -> HttpResponse:
        response = super().refuse(request, caller, error)
        # Every panel fails alike, so the page keeps what it has and says so once.
        if caller is None or isinstance(error, OtherLogin):
            response["HX-Reswap"] = "none"
            response["X-Banner"] = "other-login" if caller else "no-control"
        return response

    def while_logging_in(self) -> AbstractContextManager[object]:
        return deadline(LOGIN_SECONDS) if self.seconds else nullcontext()


declared: dict[str, Screen] = {}
"""By route."""

Reader = TypeVar("Reader", bound=Callable[[Visit], Any])


def declare(screen: Screen) -> None:
    if declared.setdefault(screen.route, screen) is not screen:
        raise ValueError(f"The screen {screen.route} is declared twice.")


def page(route: str, template: str, policy: Policy | None) -> Callable[[Reader], Reader]:
    """The function gives the context of console/`template`.html, or a whole response.

    `frames` in the context is the one origin whose pages it may embed.
    """

    def register(read: Reader) -> Reader:
        declare(Page(route, policy, template, route.partition("/")[0], read))
        return read

    return register


def plain_page(route: str, policy: Policy | None) -> None:
    """A page that is all panels. Its template has the route's name."""
    page(route, route, policy)(lambda visit: {})


def panel(name: str, policy: Policy | None, *, every: int = 3) -> Callable[[Reader], Reader]:
    """The function gives the context of console/panels/`name`.html. It gets its page's query string.

    With `every=0` it loads once, and again after an action.
    """

    def register(read: Reader) -> Reader:
        declare(Panel(f"panels/{name}", policy, every, read))
        return read

    return register


def _identity(caller: Caller) -> str:
    return f"{caller.user_id}/{caller.project_id or ''}"


def _check_rate(request: HttpRequest) -> None:
    throttle = ProjectRateThrottle()
    if not throttle.allow_request(request, None):
        seconds = math.ceil(throttle.wait())
        refusal = TooManyRequests(f"This project has sent too many requests. Try again in {seconds} s.")
        refusal.headers["Retry-After"] = str(seconds)
        raise refusal


def _check_address(visit: Visit) -> None:
    values = [visit.id, *(value for _, each in visit.request.GET.lists() for value in each)]
    if any("\0" in value or len(value) > LONGEST_PARAMETER for value in values):
        raise BadRequest("Part of this address is too long, or is not text. Shorten it and try again.")


def _to_login(request: HttpRequest) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return login.to_login(request)
    # A redirect would put the login form inside a panel.
    try:
        shown = urlsplit(request.headers.get("HX-Current-URL", ""))
        back = f"{shown.path}?{shown.query}".rstrip("?")
    except ValueError:
        back = "/"
    return HttpResponse(status=401, headers={"HX-Redirect": f"/login?{urlencode({'next': back})}"})
