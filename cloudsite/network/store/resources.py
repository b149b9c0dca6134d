"""The revision number and the tags, which every kind of resource has."""

from collections.abc import Callable
from typing import Any

from django.db.models import F
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField
from cloudsite.network.models import Named, Resource
from cloudsite.network.store import locks

MAX_TAGS = 50


def revised() -> dict[str, Any]:
    """The columns that every update of a resource sets."""
    return {"revision_number": F("revision_number") + 1, "updated_at": timezone.now()}


def revise(row: Resource, **changes: Any) -> None:
    type(row)._default_manager.filter(pk=row.pk).update(**changes, **revised())
    row.refresh_from_db()


def retag(row: Named, change: Callable[[set[str]], set[str]]) -> list[str]:
    with transaction(CONTROL):
        row = locks.for_update(row)
        tags = sorted(change(set(row.tags)))
        if len(tags) > MAX_TAGS:
            raise InvalidField("tags", f"A resource can have at most {MAX_TAGS}.")
        revise(row, tags=tags)
    return tags
