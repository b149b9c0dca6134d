"""A browser's login. Its cookie holds an ordinary token, so whatever revokes tokens logs browsers out."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token, rotate_token
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods, require_POST

from cloudsite.core.configuration import PUBLIC_URL
from cloudsite.core.errors import CloudError, Forbidden, Unauthorized
from cloudsite.core.http.negotiation import BROWSER_COOKIE
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.identity.actions import logins, tokens
from cloudsite.identity.actions.logins import Named, Proof
from cloudsite.identity.actions.tokens import Scope
from cloudsite.identity.queries import callers, grants, projects
from cloudsite.identity.queries.tokens import LiveToken

SESSION = Option("browser_session_seconds", 8 * 3600.0, "How long a browser stays logged in.")
SYSTEM = "system"
"""Stands for system scope in the choice of project."""


def caller_of(request: HttpRequest) -> Caller | None:
    return callers.in_browser(request.COOKIES.get(BROWSER_COOKIE, ""))


def to_login(request: HttpRequest) -> HttpResponse:
    """Send a browser to log in, and then back here."""
    return HttpResponseRedirect(f"/login?{urlencode({'next': request.get_full_path()})}")


def account(request: HttpRequest, caller: Caller | None) -> dict[str, Any]:
    """The context for the header of web/base.html."""
    context = {"caller": caller, "csrf_token": get_token(request), "here": request.get_full_path()}
    return {**context, "scopes": _scopes(caller) if caller else {}}


@require_http_methods(["GET", "HEAD", "POST"])
@csrf_protect
def log_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _form(request)
    who, password = Named(name=_field(request, "user").strip()), _field(request, "password")
    try:
        proof = logins.by_password(who, password, address=request.META.get("REMOTE_ADDR", ""))
        response = _enter(request, _first_token(proof))
    except Unauthorized:
        return _form(request, "The user name or the password is wrong.", status=401)
    except CloudError as error:
        return _form(request, error.message, status=error.status)
    rotate_token(request)
    return response


@require_POST
@csrf_protect
def choose_project(request: HttpRequest) -> HttpResponse:
    chosen = _field(request, "project")
    try:
        proof = logins.by_token(request.COOKIES.get(BROWSER_COOKIE, ""))
        return _enter(request, tokens.issue(proof, Scope.SYSTEM if chosen == SYSTEM else Named(id=chosen)))
    except CloudError as error:
        return _form(request, error.message, status=error.status)


@require_POST
@csrf_protect
def log_out(request: HttpRequest) -> HttpResponse:
    tokens.end_login(request.COOKIES.get(BROWSER_COOKIE, ""))
    response = HttpResponseRedirect("/login", status=303)
    response.delete_cookie(BROWSER_COOKIE, samesite="Lax")
    return response


def csrf_failed(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "That form was out of date, or came from another site. Nothing was changed."
    return render(request, "web/refused.html", {"message": message}, status=403)


def _first_token(proof: Proof) -> LiveToken:
    """For the user's default project, or else the first that is open to them."""
    scopes = _scopes(Caller(proof.user.id, None, frozenset()))
    if not scopes:
        raise Forbidden("You have no role in any project yet. Ask an admin for one.")
    chosen = proof.user.default_project_id if proof.user.default_project_id in scopes else next(iter(scopes))
    return tokens.issue(proof, Scope.SYSTEM if chosen == SYSTEM else Named(id=chosen), lifetime=SESSION.value)


def _scopes(caller: Caller) -> dict[str, str]:
    try:
        scopes = {project.id: project.name for project in projects.open_to(caller)}
        return {**scopes, SYSTEM: "The whole system"} if grants.on_the_system(caller) else scopes
    except Forbidden:  # The policy file hides them.
        return {}


def _enter(request: HttpRequest, token: LiveToken) -> HttpResponse:
    response = HttpResponseRedirect(_destination(request), status=303)
    secure = request.is_secure() or PUBLIC_URL.value.startswith("https:")
    response.set_cookie(BROWSER_COOKIE, token.secret, httponly=True, samesite="Lax", secure=secure)
    return response


def _form(request: HttpRequest, error: str = "", status: int = 200) -> HttpResponse:
    context = {"error": error, "user": _field(request, "user"), "next": _destination(request)}
    return render(request, "web/login.html", context, status=status)


def _destination(request: HttpRequest) -> str:
    path = _field(request, "next") or request.GET.get("next", "")
    is_ours = path.startswith("/") and len(path) < 600 and url_has_allowed_host_and_scheme(path, None)
    return path if is_ours else "/"


def _field(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, "").replace("\0", "\N{REPLACEMENT CHARACTER}")
