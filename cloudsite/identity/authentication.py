"""How a request says who is asking. The token itself is then `request.auth`."""

from django.http import HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from cloudsite.core.errors import Forbidden
from cloudsite.core.http.negotiation import BROWSER_COOKIE
from cloudsite.core.policy import Caller
from cloudsite.identity.queries import callers

csrf = CsrfViewMiddleware(lambda request: HttpResponse())


class TokenAuthentication(BaseAuthentication):
    """`X-Auth-Token`."""

    def authenticate(self, request: Request) -> tuple[Caller, str] | None:
        return _identify(request.META.get("HTTP_X_AUTH_TOKEN", ""))


class CookieAuthentication(BaseAuthentication):
    """A logged-in browser. It sends the cookie unasked, so a write must show the CSRF token too."""

    def authenticate(self, request: Request) -> tuple[Caller, str] | None:
        if "HTTP_X_AUTH_TOKEN" in request.META:
            return None
        found = _identify(request.COOKIES.get(BROWSER_COOKIE, ""))
        if found and csrf.process_view(request._request, csrf.get_response, (), {}):  # type: ignore[arg-type]
            raise Forbidden("A browser's write needs this site's token in X-CSRFToken. Reload the page.")
        return found


def _identify(token: str) -> tuple[Caller, str] | None:
    caller = callers.holder_of(token) if token else None
    return (caller, token) if caller else None
