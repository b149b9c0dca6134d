"""Lock, insert, change and delete one row of any of bare metal's tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import IntegrityError
from django.utils import timezone

from baremetal.models import Node, Record
from baremetal.store import providers
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, NotFound

R = TypeVar("R", bound=Record)


def missing(model: type[Record], ident: object) -> NotFound:
    return NotFound(f"{model.__name__} {str(ident)[:255]} could not be found.")


def for_update(record: R) -> R:
    """The record as it is now, locked until the open transaction ends."""
    model = type(record)
    for current in model._default_manager.select_for_update(no_key=True).filter(pk=record.pk):
        return current
    raise missing(model, record)


def write(record: Record, **changes: object) -> None:
    """Change these columns, and no others, in the record and in the database. A node's provider follows."""
    changes["updated_at"] = timezone.now()
    row = type(record)._default_manager.filter(pk=record.pk)
    if isinstance(record, Node) and changes.keys() & providers.MIRRORED and record.has_provider:
        with transaction(CONTROL):
            row.update(**changes)
            providers.follow_change(record, changes)
    else:
        row.update(**changes)
    for column, value in changes.items():
        setattr(record, column, value)


@contextmanager
def claiming(record: Record, values: Mapping[str, Any]) -> Iterator[None]:
    """A transaction that writes `values` to `record`, with a 409 that names any of them that is taken."""
    try:
        with transaction(CONTROL, savepoint=True):
            yield
    except IntegrityError:
        model = type(record)
        for column in model._meta.fields:
            value = values.get(column.name)
            if value is None or not column.unique:
                continue
            if model._default_manager.filter(**{column.name: value}).exclude(pk=record.pk).exists():
                kind = model.__name__.lower()
                raise Conflict(f"Another {kind} already has the {column.name} {value}.") from None
        raise Conflict("Another request got in the way of this one. Try again.") from None


def insert(record: R) -> R:
    with claiming(record, vars(record)):
        record.save(force_insert=True)
    return record


def update(record: R, changes: Mapping[str, Any]) -> R:
    """`write`, for changes that may include a unique column."""
    if changes:
        with claiming(record, changes):
            write(record, **changes)
    return record


def delete(record: Record) -> None:
    record.delete()
