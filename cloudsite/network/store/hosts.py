"""Which of Compute's hosts plug their guests into OVN, and what their chassis can carry."""

from collections.abc import Mapping
from dataclasses import dataclass

from cloudsite.core.db import CONTROL, transaction
from cloudsite.network.models import Chassis, Network, OvnHost, Port, PortBinding
from cloudsite.network.store import changes


@dataclass(frozen=True, slots=True)
class ChassisFacts:
    name: str
    hostname: str
    physical_networks: frozenset[str]
    is_gateway: bool


@dataclass(frozen=True, slots=True)
class Fabric:
    """The chassis, the hosts that are one, and the physical networks that they may need, at one moment."""

    chassis: Mapping[str, ChassisFacts]
    """By name."""
    hosts: Mapping[str, str]
    """The name of each OVN host's chassis, which may be away."""
    for_guests: frozenset[str]
    """The physical networks of the provider networks that are not external."""
    for_gateways: frozenset[str]
    """Those of the external networks."""


def fabric() -> Fabric:
    used = set(Network.objects.exclude(physical_network="").values_list("physical_network", "external"))
    return Fabric(
        chassis={
            row.name: ChassisFacts(row.name, row.hostname, frozenset(row.physical_networks), row.is_gateway)
            for row in Chassis.objects.order_by("name")
        },
        hosts=ovn_hosts(),
        for_guests=frozenset(name for name, external in used if not external),
        for_gateways=frozenset(name for name, external in used if external),
    )


def ovn_hosts() -> dict[str, str]:
    """The name of each one's chassis."""
    return dict(OvnHost.objects.values_list("host", "chassis"))


def is_ovn_host(host: str) -> bool:
    return OvnHost.objects.filter(host=host).exists()


def mapped_networks(host: str) -> frozenset[str] | None:
    """The physical networks for which an OVN host has a bridge. None while its chassis is away."""
    chassis = Chassis.objects.filter(name__in=OvnHost.objects.filter(host=host).values("chassis")).first()
    return frozenset(chassis.physical_networks) if chassis else None


def join_host(host: str, chassis: str) -> None:
    with transaction(CONTROL):
        if not OvnHost.objects.filter(host=host, chassis=chassis).exists():
            OvnHost.objects.update_or_create(host=host, defaults={"chassis": chassis})
            _record_ports(host)


def forget_host(host: str) -> None:
    with transaction(CONTROL):
        if OvnHost.objects.filter(host=host).delete()[0]:
            _record_ports(host)


def _record_ports(host: str) -> None:
    changes.record(Port, PortBinding.objects.filter(host=host).values_list("port", flat=True))
