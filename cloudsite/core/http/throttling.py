"""The rate limit of each project, as a DRF throttle. It asks neither Redis nor a database."""

from typing import Any

from rest_framework.throttling import BaseThrottle

from cloudsite.core import context
from cloudsite.core.buckets import Buckets
from cloudsite.core.options import Option

REQUESTS_PER_MINUTE = Option(
    "project_requests_per_minute", 120_000, "Requests that one project may send to one API node. 0: no limit."
)
_MINUTE = 60.0
_spent = Buckets()


class ProjectRateThrottle(BaseThrottle):
    """A minute's requests may come at once. With no project it counts by user, and with none by address."""

    _seconds = 0.0

    def allow_request(self, request: Any, view: Any) -> bool:
        if (limit := REQUESTS_PER_MINUTE.value) <= 0:
            return True
        tenant = context.current().tenant or context.anonymous_tenant(request.META.get("REMOTE_ADDR"))
        level = _spent.level(tenant) + _MINUTE / limit
        self._seconds = level - _MINUTE
        if self._seconds > 0:
            return False
        _spent.fill_to(tenant, level)
        return True

    def wait(self) -> float:
        return self._seconds
