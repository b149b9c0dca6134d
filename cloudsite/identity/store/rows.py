"""What projects, users, roles and credentials have in common: one lock, unique names and free properties."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

from django.db.models import Model, QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from cloudsite.core import db
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import Conflict, InvalidField, NotFound
from cloudsite.identity.models import Group, Project, User

Row = TypeVar("Row", bound=Model)

locked = partial(db.locked, CONTROL, "identity")
"""A transaction under identity's one lock. Changes are rare and quick, and each sees all before it."""


def called(name: str) -> Exact:  # type: ignore[type-arg]
    """Names are unique, and matched, whatever their case."""
    return Exact(Lower("name"), Lower(Value(name)))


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


def edit(row: Group | Project | User, changes: Mapping[str, Any]) -> None:
    """`change`, with a new name checked, and `extra` merged into what the row has."""
    changes = dict(changes)
    if "name" in changes:
        changes["name"] = free_name(changes["name"], type(row).objects.exclude(pk=row.pk))
    if "extra" in changes:
        changes["extra"] = merged(row.extra, changes["extra"])
    change(row, changes)


def delete(row: Model) -> None:
    """Lock it first, so that a login under way cannot give it a token that the cascade misses."""
    type(row)._default_manager.select_for_update().get(pk=row.pk).delete()


def merged(properties: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """Free properties after `changes`, in which None removes one."""
    return {name: value for name, value in {**properties, **changes}.items() if value is not None}


def one(among: QuerySet[Row], row_id: str, *, visible: bool = True) -> Row:
    """Keystone's 404 for a row that is missing, or that is not `visible` to the caller."""
    row = among.filter(pk=row_id).first() if visible else None
    if row is None:
        raise NotFound(f"Could not find {among.model._meta.verbose_name}: {row_id[:64]}.")
    return row
