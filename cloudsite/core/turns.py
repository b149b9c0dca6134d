"""A request's turn on one of the API's threads.

The API server runs a few requests at once, each with its own database connections. One that has to wait for
something slow gives its turn to the next, and queues for another afterwards. Outside that server there are
no turns, and all of this does nothing.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from cloudsite.core.context import RequestContext, setting


class Turn:
    request: RequestContext | None = None
    """Set by the middleware. From it the server learns whose request this is."""

    def give_up(self) -> None:
        """Does nothing if it is given up already."""

    def take_again(self) -> None:
        """Wait for a new turn. Does nothing if the request has one."""


_current: ContextVar[Turn | None] = ContextVar("turn", default=None)


def current() -> Turn:
    return _current.get() or Turn()


def taking(turn: Turn) -> AbstractContextManager[Turn]:
    return setting(_current, turn)


@contextmanager
def given_up() -> Iterator[None]:
    """For a block that only waits. It must not use a database."""
    turn = current()
    turn.give_up()
    try:
        yield
    finally:
        turn.take_again()
