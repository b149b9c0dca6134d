"""The lists of what projects own, with their filters."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic

from django.db.models import Count, Q, QuerySet, Sum

from cloudsite.core import values
from cloudsite.core.db import filters
from cloudsite.core.db.pages import M, Marker, Page, Paging, window
from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes import policies
from cloudsite.volumes.errors import Missing, NotOffered
from cloudsite.volumes.models import Attachment, Message, Snapshot, Transfer, Volume
from cloudsite.volumes.store.edits import MOST_KEYS

_MARKER = Marker(missing=lambda text: Missing("Marker", text))


@dataclass(frozen=True)
class Search:
    asked: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Values by filter."""
    all_projects: bool = False
    """All that the caller may see, which for most is their own project."""
    paging: Paging = field(default_factory=Paging)
    offset: int = 0


@dataclass(frozen=True)
class Listing(Generic[M]):
    rows: QuerySet[M]
    policy: Policy
    own_filters: Mapping[str, filters.Filter]
    sortable: Mapping[str, str]
    """Columns by sort key."""
    owner: str = "project_id"

    def search(self, caller: Caller, wanted: Search) -> Page[M]:
        visible = self._visible(caller, wanted)
        return read_page(visible.filter(self._conditions(wanted)), wanted, markers=visible)

    def count(self, caller: Caller, wanted: Search) -> int:
        return self.matching(caller, wanted).count()

    def matching(self, caller: Caller, wanted: Search) -> QuerySet[M]:
        return self._visible(caller, wanted).filter(self._conditions(wanted))

    @property
    def all_filters(self) -> dict[str, filters.Filter]:
        return {**self.own_filters, "project_id": filters.equal(self.owner)}

    def _conditions(self, wanted: Search) -> Q:
        return filters.matching(self.all_filters, wanted.asked.items())

    def _visible(self, caller: Caller, wanted: Search) -> QuerySet[M]:
        caller.require(self.policy)
        beyond_own = wanted.all_projects or "project_id" in wanted.asked or caller.project_id is None
        if beyond_own and caller.may(policies.ALL_PROJECTS):
            return self.rows.all()
        return self.rows.filter(Q((self.owner, caller.project)))


def read_page(rows: QuerySet[M], wanted: Search, *, markers: QuerySet[M]) -> Page[M]:
    whole = window(rows, replace(wanted.paging, limit=None), markers=markers, marker=_MARKER)
    return Page.cut_at(wanted.paging.limit, list(whole[wanted.offset :][: wanted.paging.limit]))


def totals(caller: Caller, wanted: Search) -> tuple[int, int]:
    """How many volumes, and their GiB."""
    found = VOLUMES.matching(caller, wanted).aggregate(count=Count("pk"), size=Sum("size", default=0))
    return found["count"], found["size"]


def metadata_values(caller: Caller, wanted: Search) -> dict[str, list[str]]:
    """Every value that each key has among the volumes."""
    found = defaultdict(set)
    for metadata in VOLUMES.matching(caller, wanted).values_list("metadata", flat=True).distinct():
        for key, value in metadata.items():
            found[key].add(value)
    return {key: sorted(each) for key, each in found.items()}


def _texts(**columns: str) -> dict[str, filters.Filter]:
    exact = {name: filters.equal(column) for name, column in columns.items()}
    return exact | {f"{name}~": filters.equal(f"{column}__icontains") for name, column in columns.items()}


def _uuid(column: str) -> filters.Filter:
    return lambda name, texts: (
        Q((column, texts[-1])) if values.looks_like_uuid(texts[-1]) else filters.NOTHING
    )


def _entries(column: str) -> filters.Filter:
    """Clients send a dictionary as Python writes one, or as JSON."""

    def matching(name: str, texts: Sequence[str]) -> Q:
        try:
            wanted = ast.literal_eval(texts[-1])
            is_text = b"\0" not in "".join([*wanted.keys(), *wanted.values()]).encode()
        except (ValueError, SyntaxError, TypeError, AttributeError, MemoryError, RecursionError):
            is_text = False
        if not is_text or len(wanted) > MOST_KEYS:
            raise InvalidField(name, "It must be a dictionary of texts, such as {'role': 'database'}.")
        return Q(*(filters.HasEntry(column, key, value) for key, value in wanted.items()))

    return matching


def _of_group(name: str, texts: Sequence[str]) -> Q:
    raise NotOffered("groups of volumes", f"Leave out the filter {name}.")


def _columns(*same: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in ("id", "created_at", *same)} | renamed


_STORED_FILTERS = {
    **_texts(name="name", display_name="name", description="description", status="status"),
    "id": _uuid("id"),
    "user_id": filters.equal("user_id"),
    "size": filters.number("size"),
    "metadata": _entries("metadata"),
}
_STORED_KEYS = _columns("name", "status", "size", "updated_at", "project_id", display_name="name")

VOLUMES = Listing(
    Volume.objects.select_related("type", "backend", "attachment"),
    policies.LIST,
    {
        **_STORED_FILTERS,
        **_texts(availability_zone="zone"),
        "bootable": filters.flag("bootable"),
        "glance_metadata": _entries("image_metadata"),
        "snapshot_id": _uuid("snapshot_id"),
        "source_volid": _uuid("source_volume_id"),
        "volume_type_id": _uuid("type_id"),
        "group_id": _of_group,
    },
    _STORED_KEYS | {"bootable": "bootable", "availability_zone": "zone"},
)
SNAPSHOTS = Listing(
    Snapshot.objects.all(),
    policies.LIST_SNAPSHOTS,
    {**_STORED_FILTERS, **_texts(availability_zone="volume__zone"), "volume_id": _uuid("volume_id")},
    _STORED_KEYS | {"volume_id": "volume_id", "volume_size": "size"},
)
ATTACHMENTS = Listing(
    Attachment.objects.all(),
    policies.LIST,
    {
        **_texts(status="status", attach_status="status"),
        "volume_id": _uuid("volume_id"),
        "instance_id": _uuid("server_id"),
    },
    _columns("status", "volume_id"),
    owner="volume__project_id",
)
TRANSFERS = Listing(
    Transfer.objects.all(),
    policies.LIST_TRANSFERS,
    {**_texts(name="name"), "volume_id": _uuid("volume_id")},
    _columns("name", "volume_id"),
    owner="volume__project_id",
)
MESSAGES = Listing(
    Message.objects.all(),
    policies.LIST_MESSAGES,
    {**_texts(resource_type="resource_type", request_id="request_id"), "resource_uuid": _uuid("resource_id")},
    _columns("resource_type", "request_id", resource_uuid="resource_id"),
)
