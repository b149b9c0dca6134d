"""Whose rows a caller sees, and how one of them is named."""

from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from baremetal import fields
from baremetal.models import Record
from baremetal.store import records
from cloudsite.core.policy import Caller, Policy

R = TypeVar("R", bound=Record)


def narrowed(rows: QuerySet[R], caller: Caller, everything: Policy, owner: str = "owner") -> QuerySet[R]:
    if caller.may(everything):
        return rows
    return rows.filter(Q((owner, caller.project_id))) if caller.project_id else rows.none()


def sees(caller: Caller, everything: Policy, owner: str | None) -> bool:
    """The same rule, for one row."""
    return (owner is not None and owner == caller.project_id) or caller.may(everything)


def named(ident: object) -> dict[str, Any]:
    """The filter for a UUID or a name. No name looks like a UUID."""
    uuid = fields.as_uuid(ident)
    return {"uuid": uuid} if uuid else {"name": ident}


def one(rows: QuerySet[R], ident: object) -> R:
    for row in rows.filter(**named(ident)):
        return row
    raise records.missing(rows.model, ident)
