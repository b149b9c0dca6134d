"""How a request says who is asking."""

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from cloudsite.core.policy import Caller
from cloudsite.identity.queries import callers


class TokenAuthentication(BaseAuthentication):
    """`X-Auth-Token`. The token itself is `request.auth`."""

    def authenticate(self, request: Request) -> tuple[Caller, str] | None:
        token = request.META.get("HTTP_X_AUTH_TOKEN")
        caller = callers.holder_of(token) if token else None
        return (caller, str(token)) if caller else None
