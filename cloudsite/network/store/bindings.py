"""Port bindings: the host that a port is plugged into.

A port has one active binding, and an inactive one on each host that it is moving to or from.
"""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from cloudsite.core.db import CONTROL, transaction
from cloudsite.network import backend
from cloudsite.network.data_migrations import COLUMNS
from cloudsite.network.models import (
    FLOATING_IP,
    ROUTER_GATEWAY,
    ROUTER_INTERFACE,
    Binding,
    OvnHost,
    Port,
    PortBinding,
    host_is_on_ovn,
)
from cloudsite.network.store import changes, resources


def of(ports: Iterable[Port]) -> dict[UUID, Binding]:
    """Each port's active binding. A port that has been deleted since it was read is unbound."""
    unbound = {port.id: Binding() for port in ports}
    rows = PortBinding.objects.filter(port__in=unbound, active=True).values_list(
        "port", *COLUMNS, host_is_on_ovn()
    )
    return unbound | {port: Binding(*values) for port, *values in rows}


def bindings_of_servers(only: Collection[str] | None) -> list[tuple[str, str, bool]]:
    """The server, the host and whether it is active, of the bindings of every server or of `only` these."""
    ports = Port.objects.exclude(position=None)
    ports = ports if only is None else ports.filter(device_id__in=only)
    return list(PortBinding.objects.filter(port__in=ports).values_list("port__device_id", "host", "active"))


def on_hosts(hosts: Collection[str]) -> Q:
    """A filter for ports, by their active bindings."""
    return Q(pk__in=PortBinding.objects.filter(host__in=hosts, active=True).values("port"))


def insert(port: Port, binding: Binding) -> None:
    """Store a new port together with its binding."""
    port.status = _status(port, binding)
    with transaction(CONTROL):
        resources.insert(port)
        _add(port, binding, active=True)


def replace(port: Port, binding: Binding) -> None:
    """Make this the active binding, in place of the active one and of any other on its host."""
    with transaction(CONTROL):
        Port.objects.filter(pk=port.pk).update(status=_status(port, binding))
        PortBinding.objects.filter(Q(active=True) | Q(host=binding.host), port=port).delete()
        _add(port, binding, active=True)


def move(ports: QuerySet[Port], host: str) -> None:
    """Bind the ports to `host` and no other, or to none if it is empty."""
    with transaction(CONTROL):
        switch(ports, host)
        discard(PortBinding.objects.filter(port__in=ports))


def discard(bindings: QuerySet[PortBinding]) -> None:
    """Remove those of them that are inactive."""
    inactive = bindings.filter(active=False)
    changes.record(Port, inactive.values_list("port", flat=True))
    inactive.delete()


def prepare(ports: QuerySet[Port], host: str) -> None:
    """Give each port an inactive binding on `host`, unless it is bound there."""
    with transaction(CONTROL):
        for port, active in _locked(ports):
            if not PortBinding.objects.filter(port=port, host=host).exists():
                _add(port, dataclasses.replace(active, host=host), active=False)
                changes.record_row(port)


def switch(ports: QuerySet[Port], host: str) -> None:
    """Make the binding on `host` the active one. The one that was active stays, inactive."""
    with transaction(CONTROL):
        for port, active in _locked(ports):
            if active.host != host:
                replace(port, dataclasses.replace(active, host=host))
                resources.revise_all(Port.objects.filter(pk=port.pk))
                if active.host:
                    PortBinding.objects.filter(port=port, host=active.host).delete()
                    _add(port, active, active=False)


def follow_ovn(up: Mapping[UUID, bool]) -> set[UUID]:
    """Call in a transaction. Set the ports' statuses, given whether OVN says that each is up.

    Returns those that were left because they are locked: the sync must not wait for a request.
    """
    if not (wrong := _wrong_statuses(up, up)):
        return set()
    free = Port.objects.filter(pk__in=wrong).select_for_update(skip_locked=True)
    held = set(free.values_list("pk", flat=True))
    right = _wrong_statuses(held, up)
    for status in set(right.values()):
        Port.objects.filter(pk__in=[id for id in right if right[id] == status]).update(status=status)
    return wrong.keys() - held


def _wrong_statuses(ids: Collection[UUID], up: Mapping[UUID, bool]) -> dict[UUID, str]:
    """What each should be."""
    bound = PortBinding.objects.filter(port=OuterRef("pk"), active=True).exclude(host="")
    outside = Exists(bound.exclude(host__in=OvnHost.objects.values("host")))
    ports = Port.objects.filter(pk__in=ids).exclude(device_owner=FLOATING_IP)
    return {
        id: right
        for id, status, enabled, is_outside in ports.values_list("pk", "status", "admin_state_up", outside)
        if (right := "ACTIVE" if (enabled if is_outside else up[id]) else "DOWN") != status
    }


def _locked(ports: QuerySet[Port]) -> list[tuple[Port, Binding]]:
    held = list(ports.select_for_update().order_by("pk"))
    active = of(held)
    return [(port, active[port.id]) for port in held]


def _add(port: Port, binding: Binding, *, active: bool) -> None:
    PortBinding.objects.create(port=port, active=active, **{name: getattr(binding, name) for name in COLUMNS})


def _status(port: Port, binding: Binding) -> str:
    """That of a port in OVN is for the workers to change, when OVN says that it is up or down."""
    if port.device_owner == FLOATING_IP:
        return "N/A"
    if backend.uses_ovn() and (not binding.host or OvnHost.objects.filter(host=binding.host).exists()):
        return port.status
    plugged = binding.host or port.device_owner in (ROUTER_INTERFACE, ROUTER_GATEWAY)
    return "ACTIVE" if plugged and port.admin_state_up else "DOWN"
