"""How a request says who is asking. The token itself is then `request.auth`."""

from django.http import HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from cloudsite.core.errors import Forbidden
from cloudsite.core.http.negotiation import BROWSER_COOKIE, wants_html
from cloudsite.core.policy import Caller
from cloudsite.identity import access_rules
from cloudsite.identity.queries import callers

csrf = CsrfViewMiddleware(lambda request: HttpResponse())


class TokenAuthentication(BaseAuthentication):
    """`X-Auth-Token`."""

    def authenticate(self, request: Request) -> tuple[Caller, str] | None:
        token = request.META.get("HTTP_X_AUTH_TOKEN", "")
        caller = callers.holder_of(token) if token else None
        if caller and caller.access_rules:
            if getattr((request.parser_context or {}).get("view"), "is_public", False):
                return None
            _enforce_access_rules(request, caller, token)
        return (caller, token) if caller else None


class CookieAuthentication(BaseAuthentication):
    """A logged-in browser. It sends the cookie unasked, so a write must show the CSRF token too."""

    def authenticate(self, request: Request) -> tuple[Caller, str] | None:
        if "HTTP_X_AUTH_TOKEN" in request.META:
            return None
        token = request.COOKIES.get(BROWSER_COOKIE, "")
        caller = callers.in_browser(token)
        if caller and csrf.process_view(request._request, csrf.get_response, (), {}):  # type: ignore[arg-type]
            raise Forbidden("A browser's write needs this site's token in X-CSRFToken. Reload the page.")
        return (caller, token) if caller else None


def _enforce_access_rules(request: Request, caller: Caller, token: str) -> None:
    """The refusal is a 401, as from Keystone's middleware."""
    if wants_html(request):  # A page shows more than the answer, such as the user's other projects.
        raise AuthenticationFailed("A token with access rules cannot use the browsable API.")
    method, path = request.method or "", request.path_info
    validates_itself = (
        method in ("GET", "HEAD")
        and path == "/identity/v3/auth/tokens"
        and request.headers.get("X-Subject-Token") == token
    )
    if not (validates_itself or access_rules.allow(caller.access_rules, method, path)):
        raise AuthenticationFailed(
            f"No access rule of this application credential allows {method} {path[:255]}."
        )
