"""The request that this thread is serving, in the API or, later, in a worker."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def setting(variable: ContextVar[Any], value: T) -> Iterator[T]:
    """Give a context variable that value for the length of a block."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def new_request_id() -> str:
    return f"req-{uuid.uuid4()}"


def anonymous_tenant(address: object) -> str:
    """Whom a request counts against while nothing but its client's address is known."""
    return f"address {address}"


@dataclass(slots=True)
class RequestContext:
    request_id: str = field(default_factory=new_request_id)
    user_id: str | None = None
    project_id: str | None = None
    missing_cells: set[str] = field(default_factory=set)
    """Cells whose part the answer lacks."""

    @property
    def tenant(self) -> str | None:
        """Whom the request's cost counts against: its project, or else its user."""
        if self.project_id:
            return f"project {self.project_id}"
        return f"user {self.user_id}" if self.user_id else None


_current: ContextVar[RequestContext | None] = ContextVar("request", default=None)


def being_served() -> RequestContext | None:
    return _current.get()


def current() -> RequestContext:
    """Outside any request, as in a command, each call gives a fresh context."""
    return _current.get() or RequestContext()


def serving(context: RequestContext) -> AbstractContextManager[RequestContext]:
    return setting(_current, context)
