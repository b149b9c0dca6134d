"""The step that this thread is running, for code that is called from steps and from elsewhere too."""

from contextvars import ContextVar
from typing import Protocol

from cloudsite.core.operations.models import Operation


class Holder(Protocol):
    def confirm_lease(self) -> None: ...


holder: ContextVar[Holder | None] = ContextVar("holder", default=None)
parent: ContextVar[Operation | None] = ContextVar("parent", default=None)
"""Set while a step starts children."""


def confirm_lease() -> None:
    """Stop the running step, if any, if its row is now another's. It is free while the lease is fresh."""
    if current := holder.get():
        current.confirm_lease()
