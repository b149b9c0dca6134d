"""What works alike on every kind of resource: tags, conditional writes and creating several at once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import CloudError
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Resource, Tagged
from cloudsite.network.store import locks, resources

T = TypeVar("T")


class StaleRevision(CloudError):
    status = 412


def retag(caller: Caller, row: Tagged, change: Callable[[set[str]], set[str]]) -> list[str]:
    policies.OF[type(row)].tag.require(caller, row.project_id, network=policies.network_of(row))
    return resources.retag(row, change)


def all_or_none(creates: Iterable[Callable[[], T]]) -> list[T]:
    with transaction(CONTROL):
        return [create() for create in creates]


@contextmanager
def at_revision(row: Resource, revision: int | None) -> Iterator[None]:
    """Run the block's action only if the row still has that revision, when one is given."""
    with transaction(CONTROL):
        if revision is not None and (current := locks.ahead_of_action(row).revision_number) != revision:
            message = f"Constrained to {revision}, but current revision is {current}."
            raise StaleRevision(message, "RevisionNumberConstraintFailed")
        yield
