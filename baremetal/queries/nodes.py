"""Nodes, and what their hardware says."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from baremetal import policies
from baremetal.drivers.protocol import INTERFACES, BootDevice
from baremetal.models import Node
from baremetal.queries import conductors, scope
from baremetal.states import WORK, Provision
from baremetal.store import agents, drivers, erasure, records, vifs
from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller


@dataclass(frozen=True, slots=True)
class Filters:
    provision_state: str | None = None
    resource_class: str | None = None
    driver: str | None = None
    maintenance: bool | None = None
    fault: str | None = None
    owner: str | None = None
    chassis_id: UUID | None = None
    instance_uuid: UUID | None = None
    associated: bool | None = None
    description_contains: str | None = None
    conductor: str | None = None
    retired: bool | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    resource_class: str | None
    provision_state: str
    nodes: int
    allocated: int
    hypervisors: int
    in_maintenance: int
    free: int
    """Those that an allocation of the class could take."""


def visible(caller: Caller) -> QuerySet[Node]:
    return scope.narrowed(Node.objects.all(), caller, policies.NODE_LIST_ALL)


def search(caller: Caller, filters: Filters | None = None) -> QuerySet[Node]:
    caller.require(policies.NODE_LIST)
    exact = {name: value for name, value in asdict(filters or Filters()).items() if value is not None}
    nodes = visible(caller)
    if "associated" in exact:
        nodes = nodes.filter(instance_uuid__isnull=not exact.pop("associated"))
    if "description_contains" in exact:
        nodes = nodes.filter(description__icontains=exact.pop("description_contains"))
    if "conductor" in exact:
        nodes = conductors.Ring().nodes_of(exact.pop("conductor"), nodes)
    return nodes.filter(**exact)


def find(caller: Caller, ident: str | UUID) -> Node:
    """By UUID or name."""
    node = Node.objects.filter(**scope.named(ident)).first()
    if node is None or not scope.sees(caller, policies.NODE_LIST_ALL, node.owner):
        raise records.missing(Node, ident)
    caller.require(policies.NODE_GET, project_id=node.owner)
    return node


def tally(caller: Caller) -> list[Tally]:
    """How many nodes of each class are in each state."""
    free = Q(provision_state=Provision.AVAILABLE, maintenance=False, instance_uuid=None)
    groups = search(caller).values_list("resource_class", "provision_state")
    counted = groups.order_by("resource_class", "provision_state").annotate(
        nodes=Count("pk"),
        allocated=Count("instance_uuid", filter=Q(host=None)),
        hypervisors=Count("host"),
        in_maintenance=Count("pk", filter=Q(maintenance=True)),
        free=Count("pk", filter=free & Q(power_state__isnull=False)),
    )
    return [Tally(*row) for row in counted]


def lock_holders(operation_ids: Iterable[int | None]) -> dict[int, str]:
    """The conductor that is running each of these operations. One that is between steps has none."""
    if not (wanted := [each for each in operation_ids if each]):
        return {}
    running = operations.unfinished(CONTROL, pk__in=wanted).values_list("pk", "owner")
    return {pk: owner for pk, owner in running if owner}


def disks_of(node_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    """For each, whether its disks are erased, and those that its agent has found."""
    if not agents.is_configured():
        return {pk: {"erasure": erasure.NO_AGENT} for pk in node_ids}
    rows = Node.objects.filter(pk__in=node_ids).only("driver", "automated_clean", "erasure", "known_disks")
    return {node.pk: {"erasure": erasure.note(node), "disks": node.known_disks or []} for node in rows}


def erasure_warning(node: Node) -> str:
    """Why its next tenant may find old data. Empty if it is, or will be, erased."""
    is_unerased = node.provision_state == Provision.AVAILABLE and not node.erasure
    return erasure.note(node) if is_unerased or not erasure.required(node) else ""


def erasing_problem(node: Node) -> str | None:
    """Why it cannot be erased, if it must be."""
    return drivers.writing_problem(node) if erasure.required(node) else None


def vifs_of(caller: Caller, node: Node) -> list[UUID]:
    caller.require(policies.NODE_VIF_LIST, project_id=node.owner)
    return list(vifs.of(node))


def validate(caller: Caller, node: Node) -> dict[str, str | None]:
    """For each interface, why it cannot be used, or None."""
    caller.require(policies.NODE_VALIDATE, project_id=node.owner)
    return {interface: drivers.problem(node, interface) for interface in INTERFACES}


def boot_device(caller: Caller, node: Node) -> BootDevice:
    caller.require(policies.NODE_GET, project_id=node.owner)
    drivers.require(node, "management")
    with drivers.for_request(node) as machine:
        return machine.boot_device()


def supported_boot_devices(caller: Caller, node: Node) -> list[str]:
    caller.require(policies.NODE_GET, project_id=node.owner)
    drivers.require(node, "management")
    with drivers.for_request(node) as machine:
        return machine.supported_boot_devices()


def in_trouble(caller: Caller) -> QuerySet[Node]:
    """Those with a fault, or left in a failed state."""
    failed = {work.on_failure for work in WORK.values()} - {Provision.ENROLL}
    unverified = Q(provision_state=Provision.ENROLL, last_error__isnull=False)
    return search(caller).filter(Q(fault__isnull=False) | Q(provision_state__in=failed) | unverified)
