"""Quarantine for the ports that a guest on an unreachable host may still use. `host quarantined` lists them.

Compute puts a `Rest` row on each port of such a guest, and ends it when the guest is known to be gone. Until
then the port goes to no other server, and keeps its addresses and its MAC address. If it is deleted, a hidden
stand-in port holds those: see `ports.delete_ports`. Every writer of a `Rest` locks its port first.
"""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import QuerySet

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.network.models import STAND_IN_PROJECT, Port, Rest
from cloudsite.network.store.ports import delete_ports
from cloudsite.network.store.servers import ports_of

_WHY = "a guest on a host that does not answer may still be using"
_UNTIL = "Try again when the host is back, or an operator has forced it down."


@dataclass(frozen=True, slots=True)
class QuarantinedPort:
    quarantine_id: int
    host: str
    server_id: str
    port_id: str
    """As the guest knows it. The port may have been deleted since. Empty for a guest with no ports."""
    mac_address: str
    ips: tuple[str, ...]
    attached: bool
    """The server still has the port."""


def quarantine_ports(server_id: str, host: str, *, port_id: str | None = None) -> None:
    """The server's guest on `host` may be using its ports, or just this one."""
    ports = ports_of(server_id).filter(pk=port_id) if port_id else ports_of(server_id)
    with transaction(CONTROL):
        ids = list(ports.select_for_update().order_by("pk").values_list("pk", flat=True))
        # New rows, so that a look at the host from before this call cannot end them.
        earlier = Rest.objects.filter(host=host, server_id=server_id)
        earlier.filter(port__in=ids).delete()
        if not ids and not port_id:
            earlier.filter(port=None).delete()
            Rest.objects.create(host=host, server_id=server_id)
        Rest.objects.bulk_create(Rest(port_id=id, card=id, host=host, server_id=server_id) for id in ids)


def end_quarantines(ids: Collection[int]) -> None:
    """Free each stand-in that this leaves with no quarantine."""
    quarantines = Rest.objects.filter(pk__in=ids)
    with transaction(CONTROL):
        quarantines.filter(port=None).delete()
        # A port that is deleted meanwhile hands its quarantines to a stand-in, which the next pass finds.
        while quarantines.exists():
            held = Port.objects.filter(pk__in=quarantines.values("port")).select_for_update().order_by("pk")
            ports = list(held.values_list("pk", flat=True))
            quarantines.filter(port__in=ports).delete()
            idle = Port.objects.filter(pk__in=ports, project_id=STAND_IN_PROJECT, rests=None)
            delete_ports(list(idle.values_list("pk", flat=True)))


def quarantined_ports(hosts: Collection[str] | None = None) -> list[QuarantinedPort]:
    quarantines = Rest.objects.all() if hosts is None else Rest.objects.filter(host__in=hosts)
    quarantines = quarantines.select_related("port").prefetch_related("port__addresses")
    return [_describe(each) for each in quarantines.order_by("host", "pk")]


def hosts_with_quarantines(server_id: str | None = None) -> set[str]:
    quarantines = Rest.objects.all() if server_id is None else Rest.objects.filter(server_id=server_id)
    return set(quarantines.values_list("host", flat=True).distinct())


def require_clear(port_id: object) -> None:
    if Rest.objects.filter(port_id=str(port_id)).exists():
        raise Conflict(f"Port {port_id} is still in use: {_WHY} it. {_UNTIL}", "PortInUse")


def require_no_stand_in(ports: QuerySet[Port], code: str) -> None:
    """For a refusal that "delete the ports first" would not explain, since their owner has."""
    if ports.exists() and not ports.exclude(project_id=STAND_IN_PROJECT).exists():
        raise Conflict(f"It has no ports, but {_WHY} one of its addresses. {_UNTIL}", code)


def _describe(quarantine: Rest) -> QuarantinedPort:
    guest = quarantine.pk, quarantine.host, quarantine.server_id
    if (port := quarantine.port) is None:
        return QuarantinedPort(*guest, "", "", (), attached=True)
    ips = tuple(address.ip for address in port.addresses.all())
    attached = port.position is not None
    return QuarantinedPort(*guest, str(quarantine.card), port.mac_address, ips, attached)
