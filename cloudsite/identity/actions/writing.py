"""Changes to identity are rare and quick, so they take turns, and each sees all that came before."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db.models import Model, QuerySet

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.identity.queries.paging import called


@contextmanager
def in_turn() -> Iterator[None]:
    with transaction(CONTROL):
        lock("identity")
        yield


def free_name(name: str, among: QuerySet[Model]) -> str:
    """`name` without its outer spaces, if none of the rows has it already."""
    name = name.strip()
    meta = among.model._meta
    longest = getattr(meta.get_field("name"), "max_length", 0)
    if not 0 < len(name) <= longest or not name.isprintable():
        raise InvalidField("name", f"It must be 1 to {longest} printable characters.")
    if among.filter(called(name)).exists():
        raise Conflict(f"The {meta.verbose_name} name {name} is taken. Choose another.")
    return name


def change(row: Model, changes: Mapping[str, object]) -> None:
    for name, value in changes.items():
        setattr(row, name, value)
    row.save(update_fields=list(changes))


def merged(properties: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """Free properties after `changes`, in which None removes one."""
    return {name: value for name, value in {**properties, **changes}.items() if value is not None}
