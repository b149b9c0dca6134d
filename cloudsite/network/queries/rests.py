"""The ports that a guest on a silent host may still be using."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import QuerySet

from cloudsite.core.errors import Conflict
from cloudsite.network.models import STAND_IN_PROJECT, Port, Rest

_WHY = "a guest on a host that does not answer may still be using"
_UNTIL = "Try again when the host is back, or an operator has forced it down."


@dataclass(frozen=True, slots=True)
class RestingPort:
    rest_id: int
    host: str
    server_id: str
    port_id: str
    """As the guest knows it. The port may have been deleted since. Empty for a guest with no ports."""
    mac_address: str
    ips: tuple[str, ...]
    attached: bool
    """The server still has the port."""


def resting_ports(hosts: Collection[str] | None = None) -> list[RestingPort]:
    rests = Rest.objects.all() if hosts is None else Rest.objects.filter(host__in=hosts)
    rests = rests.select_related("port").prefetch_related("port__addresses")
    return [_describe(rest) for rest in rests.order_by("host", "pk")]


def hosts_with_rests(server_id: str | None = None) -> set[str]:
    rests = Rest.objects.all() if server_id is None else Rest.objects.filter(server_id=server_id)
    return set(rests.values_list("host", flat=True).distinct())


def require_no_rest(port_id: object) -> None:
    if Rest.objects.filter(port_id=str(port_id)).exists():
        raise Conflict(f"Port {port_id} is still in use: {_WHY} it. {_UNTIL}", "PortInUse")


def require_no_stand_in(ports: QuerySet[Port], code: str) -> None:
    """For a refusal that "delete the ports first" would not explain, since their owner has."""
    if ports.exists() and not ports.exclude(project_id=STAND_IN_PROJECT).exists():
        raise Conflict(f"It has no ports, but {_WHY} one of its addresses. {_UNTIL}", code)


def _describe(rest: Rest) -> RestingPort:
    if (port := rest.port) is None:
        return RestingPort(rest.pk, rest.host, rest.server_id, "", "", (), attached=True)
    ips = tuple(address.ip for address in port.addresses.all())
    attached = port.position is not None
    return RestingPort(rest.pk, rest.host, rest.server_id, str(rest.card), port.mac_address, ips, attached)
