"""Placement as the back end of allocations: a node is a provider, and its allocation a claim on that.

The node's row says who has it with either back end, so processes may disagree about the option while it is
being changed. A node that `has_provider` is mirrored by whoever writes it, in the same transaction and under
its row's lock. A claim that does not fit then undoes the allocation.
"""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from uuid import UUID

import os_resource_classes
from django.db.models import OuterRef, QuerySet, Subquery

from baremetal import fields
from baremetal.models import Allocation, Node
from baremetal.states import Provision
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from cloudsite.core.options import Option
from placement import service as placement
from placement.service import Claim, Holding, Owner, Record, Stock

BACK_END = Option(
    "allocation_backend",
    "database",
    "With placement, each node is a resource provider, and each allocation a claim on one.",
    choices=("database", "placement"),
)
CONSUMER_TYPE = "BAREMETAL"
MIRRORED = frozenset(
    ("resource_class", "traits", "allocation_uuid", "instance_uuid", "provision_state", "maintenance")
)


@dataclass(frozen=True, slots=True)
class _Mirror:
    """What Placement should say of a node."""

    uuid: str
    stock: dict[str, Stock]
    traits: set[str]
    consumer: str | None
    project: str | None

    def describes(self, record: Record | None) -> bool:
        return record is not None and (record.stock, record.traits) == (self.stock, self.traits)

    def is_true(self, record: Record | None) -> bool:
        return self.describes(record) and _ours(record, self.consumer) == (
            {self.consumer} if self.consumer else set()
        )


def is_wanted() -> bool:
    """Release 2's workers would allocate with no claim, so it waits until they are gone."""
    return BACK_END.value == "placement" and members.current().finalized >= 3


def claimed_by_others(resource_class: str | None) -> list[str]:
    """Of the nodes of a class, those that something else has claimed through the Placement API."""
    if not (resource_class and is_wanted()):
        return []
    uuids = placement.claimed_by_other_types(_class_name(resource_class), CONSUMER_TYPE)
    return [uuid for uuid in uuids if fields.as_uuid(uuid)]


def publish_if_wanted(node: Node) -> None:
    """Like all below, for a node whose row is locked."""
    if not node.has_provider and is_wanted():
        _mark(node, has_provider=True)
        follow(node.pk)


def withdraw(node: Node) -> None:
    """Raises `ProviderInUse` if something else has claimed it."""
    if node.has_provider:
        uuid = str(node.uuid)
        for consumer in _ours(placement.records_of([uuid]).get(uuid), node.allocation_uuid):
            _release(consumer, uuid)
        placement.delete_provider(uuid)
        _mark(node, has_provider=False)


def follow(node_id: int, *, strict: bool = False, given_up: UUID | None = None) -> None:
    """If another consumer is in the way, it raises a `Conflict` if `strict`, and otherwise changes nothing.

    `given_up` is the allocation that the node has just lost.
    """
    for mirror in _mirrors(Node.objects.filter(pk=node_id, has_provider=True)).values():
        with nullcontext() if strict else suppress(Conflict), transaction(CONTROL, savepoint=True):
            _write(mirror, given_up)


def follow_change(node: Node, changes: Mapping[str, object]) -> None:
    """Its row has the `changes`, and `node` is as before. Only a new allocation or class can be refused."""
    strict = bool(changes.get("allocation_uuid") and is_wanted()) or "resource_class" in changes
    follow(node.pk, strict=strict, given_up=node.allocation_uuid if "allocation_uuid" in changes else None)


def out_of_step() -> list[int]:
    """The ids of the nodes that need `settle`."""
    if not is_wanted():
        return list(Node.objects.filter(has_provider=True).values_list("pk", flat=True))
    mirrors = _mirrors(Node.objects.filter(has_provider=True))
    records = placement.records_of([mirror.uuid for mirror in mirrors.values()])
    wrong = [pk for pk, mirror in mirrors.items() if not mirror.is_true(records.get(mirror.uuid))]
    return [*Node.objects.filter(has_provider=False).values_list("pk", flat=True), *wrong]


def settle(node: Node) -> None:
    """Raises a `Conflict` if another consumer is in the way."""
    if not is_wanted():
        withdraw(node)
        return
    _mark(node, has_provider=True)
    follow(node.pk, strict=True)


def _mirrors(nodes: QuerySet[Node]) -> dict[int, _Mirror]:
    project = Subquery(Allocation.objects.filter(uuid=OuterRef("allocation_uuid")).values("owner"))
    mirrors = {}
    for node in nodes.annotate(project=project).values("pk", "uuid", "project", *MIRRORED):
        is_free = node["provision_state"] == Provision.AVAILABLE and not (
            node["instance_uuid"] or node["maintenance"]
        )
        stock, consumer = {}, None
        if node["resource_class"]:
            consumer = node["allocation_uuid"] and str(node["allocation_uuid"])
            stock[_class_name(node["resource_class"])] = Stock(1, reserved=int(not (is_free or consumer)))
        mirrors[node["pk"]] = _Mirror(
            str(node["uuid"]), stock, set(node["traits"]), consumer, node["project"]
        )
    return mirrors


def _write(mirror: _Mirror, given_up: UUID | None) -> None:
    record = placement.records_of([mirror.uuid]).get(mirror.uuid)
    held = _ours(record, mirror.consumer, given_up)
    keeps_class = record is not None and record.stock.keys() == mirror.stock.keys()
    kept = held & {mirror.consumer} if keeps_class else set()
    for consumer in held - kept:
        _release(consumer, mirror.uuid)
    if not mirror.describes(record):
        placement.replace_provider(mirror.uuid, mirror.uuid, mirror.stock, mirror.traits)
    if mirror.consumer and not kept:
        nobody = Owner.incomplete()
        owner = Owner(mirror.project or nobody.project_id, nobody.user_id, CONSUMER_TYPE)
        # A node that changes its class may leave a consumer of ours that holds something else.
        rest = placement.holding(mirror.consumer) if mirror.consumer in held else Holding()
        # With no generation, the consumer must be new: an allocation never replaces another's claim.
        wanted = {**rest.allocations, mirror.uuid: dict.fromkeys(mirror.stock, 1)}
        placement.claim(Claim(mirror.consumer, wanted, owner, rest.generation))


def _release(consumer: str, provider: str) -> None:
    """What it holds of other providers stays."""
    held = placement.holding(consumer)
    if held.owner and provider in held.allocations:
        placement.amend(consumer, held.owner, remove={provider: held.allocations[provider]})


def _ours(record: Record | None, *allocations: UUID | str | None) -> set[str]:
    """Those of these allocations count even if another writer has changed their type."""
    consumers, named = record.consumers if record else {}, set(map(str, allocations))
    return {uuid for uuid, kind in consumers.items() if kind == CONSUMER_TYPE or uuid in named}


def _mark(node: Node, *, has_provider: bool) -> None:
    Node.objects.filter(pk=node.pk).update(has_provider=has_provider)
    node.has_provider = has_provider


def _class_name(resource_class: str) -> str:
    return str(os_resource_classes.normalize_name(resource_class))
