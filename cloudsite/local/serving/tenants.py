"""Tell whose a request is from its head alone, before it has a thread with which to check its token."""

import time
from collections import OrderedDict
from collections.abc import Mapping

from cloudsite.core.context import anonymous_tenant
from cloudsite.core.proxies import believe_balancer

_MOST_KNOWN = 10_000
_KNOWN_SECONDS = 600.0


class Tenants:
    """Remembers what each token lately proved to be. That orders the queue, and grants nothing."""

    def __init__(self) -> None:
        self._known: OrderedDict[int, tuple[str, float]] = OrderedDict()

    def of(self, headers: Mapping[str, str], peer: str) -> str:
        tenant, proved_at = self._known.get(_credential(headers), ("", 0.0))
        if tenant and time.monotonic() < proved_at + _KNOWN_SECONDS:
            return tenant
        environ = {"REMOTE_ADDR": peer}
        if forwarded := headers.get("X-FORWARDED-FOR"):
            environ["HTTP_X_FORWARDED_FOR"] = forwarded
            believe_balancer(environ)
        return anonymous_tenant(environ["REMOTE_ADDR"])

    def learn(self, headers: Mapping[str, str], tenant: str) -> None:
        credential = _credential(headers)
        self._known[credential] = tenant, time.monotonic()
        self._known.move_to_end(credential)
        if len(self._known) > _MOST_KNOWN:
            self._known.popitem(last=False)


def _credential(headers: Mapping[str, str]) -> int:
    return hash((headers.get("X-AUTH-TOKEN"), headers.get("COOKIE")))
