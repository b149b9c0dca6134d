"""The writes that every kind of resource shares. They raise its revision number, and record it for OVN."""

from collections.abc import Callable
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField
from cloudsite.network.models import Resource, Tagged
from cloudsite.network.store import changes, locks

MAX_TAGS = 50


def revised() -> dict[str, Any]:
    """The columns that every update of a resource sets."""
    return {"revision_number": F("revision_number") + 1, "updated_at": timezone.now()}


def insert(row: Resource) -> None:
    row.save(force_insert=True)
    changes.record_row(row)


def revise(row: Resource, **columns: Any) -> None:
    type(row)._default_manager.filter(pk=row.pk).update(**columns, **revised())
    row.refresh_from_db()
    changes.record_row(row)


def revise_all(rows: QuerySet[Any], **columns: Any) -> int:
    """The caller has locked them, or names them by key. Returns how many there were."""
    changes.record(rows.model, rows.values_list("pk", flat=True))
    return rows.update(**columns, **revised())


def delete(row: Resource) -> None:
    changes.record_row(row)
    row.delete()


def retag(row: Tagged, change: Callable[[set[str]], set[str]]) -> list[str]:
    with transaction(CONTROL):
        row = locks.for_update(row)
        tags = sorted(change(set(row.tags)))
        if len(tags) > MAX_TAGS:
            raise InvalidField("tags", f"A resource can have at most {MAX_TAGS}.")
        revise(row, tags=tags)
    return tags
