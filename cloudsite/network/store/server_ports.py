"""Attach, bind and release a server's ports. Compute calls these through `service`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import QuerySet

from cloudsite.core.db import CONTROL, locked, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.values import looks_like_uuid
from cloudsite.network.models import Binding, Membership, Network, Port, PortBinding, SecurityGroup
from cloudsite.network.store import (
    address_quota,
    addresses,
    bindings,
    locks,
    quarantine,
    security_groups,
    unfiltered_hosts,
)
from cloudsite.network.store.ports import delete_ports, join_groups, new_mac
from cloudsite.network.store.resources import revise_all
from cloudsite.network.store.servers import ports_of

MAX_INTERFACES = 24
"""About as many as fit on a guest's PCI bus."""

_POSITIONS = Prepared(
    lambda: ports_of(Param("server", models.CharField())).values_list("position", flat=True)
)


@dataclass(frozen=True, slots=True)
class Wiring:
    """What a port needs of its host."""

    physical_network: str
    """Empty for a tunnelled network."""
    is_vlan: bool
    port_security: bool

    @classmethod
    def on(cls, network: Network, *, port_security: bool) -> "Wiring":
        return cls(network.physical_network, network.segmentation_id is not None, port_security)


@dataclass(frozen=True, slots=True)
class PlannedPort:
    network_id: str
    fixed_ip: str | None = None
    port_id: str | None = None
    secured: bool = True
    wiring: Wiring | None = None
    """It is for choosing a host, and None in a plan that was stored."""


@dataclass(frozen=True, slots=True)
class Plan:
    """The ports that a server is to get, as `queries.server_ports.plan` has checked them."""

    project_id: str
    ports: tuple[PlannedPort, ...]
    group_ids: tuple[str, ...]

    @property
    def fits_one_server_only(self) -> bool:
        """It names a port or an address, so a request for several servers must be refused."""
        return any(port.port_id or port.fixed_ip for port in self.ports)

    @property
    def wirings(self) -> set[Wiring]:
        return {port.wiring for port in self.ports if port.wiring}

    def as_json(self) -> dict[str, Any]:
        stored = asdict(self)
        for port in stored["ports"]:
            del port["wiring"]  # Release 2's workers refuse a key that they do not know.
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Plan":
        ports = tuple(PlannedPort(**port) for port in stored["ports"])
        return cls(stored["project_id"], ports, tuple(stored["group_ids"]))


def wirings_of(server_id: str) -> set[Wiring]:
    ports = ports_of(server_id).select_related("network")
    return {Wiring.on(port.network, port_security=port.port_security_enabled) for port in ports}


def wirings_by_server() -> dict[str, frozenset[Wiring]]:
    """`wirings_of` each server that has a port."""
    columns = ("device_id", "network__physical_network", "network__segmentation_id", "port_security_enabled")
    found = defaultdict[str, frozenset[Wiring]](frozenset)
    for server, physical, segment, secured in Port.objects.exclude(position=None).values_list(*columns):
        found[server] |= {Wiring(physical, segment is not None, secured)}
    return dict(found)


def attach(server_id: str, plan: Plan, *, zone: str = "nova", host: str = "") -> None:
    """Make or take the plan's ports, unless the server has ports already.

    Raises a `CloudError` if what the plan names has gone or been taken since, or no address is left.
    """
    if plan.ports:
        with transaction(CONTROL):
            if not _POSITIONS.all(server=server_id):
                _attach(server_id, plan, 0, zone, host, only_port_of_boot=len(plan.ports) == 1)


def attach_interface(server_id: str, plan: Plan, *, zone: str = "nova", host: str = "") -> list[str]:
    """Add the plan's ports after those that the server has, and return their ids. Each call adds more."""
    with locked(CONTROL, f"interfaces:{server_id}"):
        taken = [position or 0 for position in _POSITIONS.all(server=server_id)]
        if len(taken) + len(plan.ports) > MAX_INTERFACES:
            raise BadRequest(f"A server can have at most {MAX_INTERFACES} interfaces.")
        return _attach(server_id, plan, max(taken, default=-1) + 1, zone, host)


def bind(server_id: str, host: str) -> None:
    """Bind all of the server's ports to `host` and no other, or to none if it is empty."""
    bindings.move(ports_of(server_id), host)


def prepare_binding(server_id: str, host: str) -> None:
    """Give the server's ports inactive bindings on a host that it is about to move to."""
    bindings.prepare(ports_of(server_id), host)


def switch_binding(server_id: str, host: str) -> None:
    """Make the bindings on `host` the active ones. Those left behind are inactive until discarded."""
    bindings.switch(ports_of(server_id), host)


def discard_binding(server_id: str, host: str) -> None:
    """Remove the server's inactive bindings on `host`. An active one stays."""
    with transaction(CONTROL):
        bindings.discard(PortBinding.objects.filter(port__in=ports_of(server_id), host=host))


def release(server_id: str) -> None:
    """Delete the ports that were made for the server, and give back those that its owner brought."""
    _release(ports_of(server_id))


def detach_interface(server_id: str, port_id: str) -> bool:
    """`release`, for one port. False if the server does not have it."""
    return looks_like_uuid(port_id) and _release(ports_of(server_id).filter(pk=port_id))


def add_security_group(server_id: str, project_id: str, reference: str) -> None:
    group_id = _group(project_id, reference)
    with transaction(CONTROL):
        ports = list(ports_of(server_id).select_for_update().order_by("id"))
        if not ports or not all(port.port_security_enabled for port in ports):
            raise BadRequest(f"Server {server_id} needs ports, all with port security, to join a group.")
        unfiltered_hosts.require_filtering([port.id for port in ports])
        locks.for_share(SecurityGroup, [group_id])
        join_groups([port.id for port in ports], [group_id])
        revise_all(ports_of(server_id))
        security_groups.notify_compute()


def remove_security_group(server_id: str, project_id: str, reference: str) -> None:
    group_id = _group(project_id, reference)
    with transaction(CONTROL):
        revise_all(ports_of(server_id))
        removed, _ = Membership.objects.filter(port__in=ports_of(server_id), group_id=group_id).delete()
        if not removed:
            raise NotFound(f"Security group {reference} not associated with the instance {server_id}.")
        security_groups.notify_compute()


def _group(project_id: str, reference: str) -> UUID:
    try:
        return security_groups.find_group(project_id, reference)
    except BadRequest as unknown:  # A boot calls this a 400; the server actions, a 404.
        raise NotFound(unknown.message, unknown.code) from None


def _attach(
    server_id: str, plan: Plan, first: int, zone: str, host: str, *, only_port_of_boot: bool = False
) -> list[str]:
    owner = f"compute:{zone}"[:255]
    ids: dict[int, str] = {}
    # In a fixed order, so that boots which name the same things in different orders cannot deadlock.
    numbered = sorted(
        enumerate(plan.ports, first), key=lambda each: (each[1].network_id, each[1].port_id or "")
    )
    for position, planned in numbered:
        if planned.port_id:
            _take(planned.port_id, server_id, owner, position, host)
            ids[position] = planned.port_id
    new = [(position, planned) for position, planned in numbered if not planned.port_id]
    if new:
        groups = [UUID(each) for each in plan.group_ids]
        locks.for_share(Network, {UUID(planned.network_id) for _, planned in new})
        locks.for_share(SecurityGroup, groups)
        if len(new) > 1:
            address_quota.hold(plan.project_id)
        for position, planned in sorted(new, key=lambda each: (each[1].network_id, not each[1].fixed_ip)):
            port = Port(
                project_id=plan.project_id, device_id=server_id, device_owner=owner, position=position
            )
            _make(port, planned, groups, host, only_port_of_boot)
            ids[position] = str(port.id)
    return [ids[position] for position in sorted(ids)]


def _take(port_id: str, server_id: str, owner: str, position: int, host: str) -> None:
    free = Port.objects.filter(pk=port_id, device_id="")
    if not revise_all(free, device_id=server_id, device_owner=owner, position=position):
        raise Conflict(f"Port {port_id} is still in use, or was deleted.", "PortInUse")
    quarantine.require_clear(port_id)
    bindings.move(Port.objects.filter(pk=port_id), host)


def _make(port: Port, planned: PlannedPort, groups: list[UUID], host: str, only_port_of_boot: bool) -> None:
    port.network_id = UUID(planned.network_id)
    port.mac_address = new_mac()
    port.port_security_enabled = planned.secured
    port.made_for_server = True
    subnets = addresses.subnets_of(port.network_id)
    if not subnets:
        raise BadRequest(f"Network {port.network_id} requires a subnet in order to boot instances on.")
    bindings.insert(port, Binding(host))
    if planned.fixed_ip:
        wanted = [addresses.AddressRequest(ip=planned.fixed_ip)]
        address_quota.assign(port, subnets, wanted, only_port_of_boot=only_port_of_boot)
    else:
        address_quota.assign_any(port, subnets, only_port_of_boot=only_port_of_boot)
    addresses.autoconfigure(port, subnets)
    if planned.secured:
        join_groups([port.id], groups)


def _release(ports: QuerySet[Port]) -> bool:
    with transaction(CONTROL):
        found = list(ports.select_for_update().order_by("id").values_list("id", "made_for_server"))
        delete_ports([port_id for port_id, made in found if made])
        if brought := [port_id for port_id, made in found if not made]:
            theirs = Port.objects.filter(pk__in=brought)
            bindings.move(theirs, "")
            revise_all(theirs, device_id="", device_owner="", position=None)
    return bool(found)
