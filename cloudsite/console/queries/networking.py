"""The ports, routers, floating IPs and security groups that pages list and offer."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet

from cloudsite.console.queries import matching
from cloudsite.core.policy import Caller
from cloudsite.network.models import (
    FLOATING_IP,
    Address,
    FloatingIp,
    Network,
    Port,
    Router,
    RouterPort,
    Rule,
    SecurityGroup,
    Subnet,
)
from cloudsite.network.queries import resources
from cloudsite.network.store.servers import ports_of

_ADDRESSES = Prefetch("addresses", Address.objects.select_related("subnet").order_by("id"))


@dataclass(frozen=True)
class Interface:
    port: Port
    floating: list[FloatingIp]
    groups: list[SecurityGroup]

    @property
    def first_ipv4(self) -> str | None:
        return next((ip for ip in self.ips if ":" not in ip), None)

    @property
    def ips(self) -> list[str]:
        return [each.ip for each in self.port.addresses.all()]


def interfaces(server_id: object) -> list[Interface]:
    """Of a server that the caller has been shown, in the guest's order."""
    rows = ports_of(str(server_id)).select_related("network").order_by("position")
    ports = list(rows.prefetch_related(_ADDRESSES, "memberships__group"))
    floating = list(FloatingIp.objects.filter(port_id__in=[port.pk for port in ports]).order_by("ip"))
    return [
        Interface(
            port, [f for f in floating if f.port_id == port.pk], [m.group for m in port.memberships.all()]
        )
        for port in ports
    ]


def outside_of(network_id: UUID) -> UUID | None:
    """The external network whose floating IPs can lead to this one. The router may be another project's."""
    inward = RouterPort.objects.filter(
        is_gateway=False, port__network=network_id, port__addresses__subnet__ip_version=4
    )
    outward = RouterPort.objects.filter(is_gateway=True, router__in=inward.values("router"))
    return outward.order_by("pk").values_list("port__network", flat=True).first()


def ports_on(caller: Caller, network: Network) -> QuerySet[Port]:
    rows = resources.visible(caller, Port).filter(network=network).exclude(device_owner=FLOATING_IP)
    return rows.order_by("created_at", "id").prefetch_related(_ADDRESSES)


def addresses_behind(caller: Caller, floating: FloatingIp) -> QuerySet[Address]:
    """Those of its project's servers in a subnet that a router joins to its network. Newest first."""
    outward = RouterPort.objects.filter(is_gateway=True, port__network=floating.network_id)
    inward = RouterPort.objects.filter(is_gateway=False, router__in=outward.values("router"))
    ports = resources.visible(caller, Port).filter(project_id=floating.project_id, position__isnull=False)
    routed = Subnet.objects.filter(ip_version=4, addresses__port__in=inward.values("port"))
    return Address.objects.filter(port__in=ports, subnet__in=routed).select_related("port").order_by("-id")


def routers(caller: Caller, words: str = "") -> QuerySet[Router]:
    links = RouterPort.objects.select_related("port__network").order_by("-is_gateway", "pk")
    held = Prefetch("port__addresses", Address.objects.select_related("subnet").order_by("id"))
    rows = resources.visible(caller, Router).filter(matching.rows(words)).order_by("name", "id")
    return rows.prefetch_related(Prefetch("router_ports", links.prefetch_related(held)))


def routers_of(caller: Caller, project_id: str) -> QuerySet[Router]:
    return resources.visible(caller, Router).filter(project_id=project_id).order_by("name", "id")


def gateway_of(router: Router) -> UUID | None:
    return router.router_ports.filter(is_gateway=True).values_list("port__network", flat=True).first()


def subnets_on(router: Router) -> QuerySet[Subnet]:
    inward = router.router_ports.filter(is_gateway=False).values("port")
    return Subnet.objects.filter(addresses__port__in=inward).select_related("network").order_by("cidr")


def unrouted_subnets(caller: Caller, project_id: str) -> QuerySet[Subnet]:
    rows = resources.visible(caller, Subnet).filter(project_id=project_id, gateway_ip__isnull=False)
    routed = Address.objects.filter(port__router_ports__isnull=False).values("subnet")
    free = rows.exclude(pk__in=routed).exclude(network__external=True)
    return free.select_related("network").order_by("network__name", "cidr")


def floating_ips(caller: Caller, words: str = "") -> QuerySet[FloatingIp]:
    wanted = Q(ip__startswith=words) | Q(fixed_ip__startswith=words) | matching.uuid(words, "id")
    rows = resources.visible(caller, FloatingIp).filter(
        wanted | matching.name(words, "description") if words else Q()
    )
    return rows.select_related("network").order_by("-created_at", "id")


def free_floating_ips(caller: Caller, project_id: str) -> QuerySet[FloatingIp]:
    return floating_ips(caller).filter(project_id=project_id, port_id=None)


def groups(caller: Caller, words: str = "") -> QuerySet[SecurityGroup]:
    return resources.visible(caller, SecurityGroup).filter(matching.rows(words)).order_by("name", "id")


def groups_of(caller: Caller, project_id: str) -> QuerySet[SecurityGroup]:
    return groups(caller).filter(project_id=project_id)


def group_counts(shown: Iterable[SecurityGroup]) -> dict[UUID, list[int]]:
    """The rules and the ports of each."""
    counts: dict[UUID, list[int]] = defaultdict(list)
    rows = SecurityGroup.objects.filter(pk__in=[each.pk for each in shown]).values_list("pk").order_by()
    for part in ("rules", "memberships"):
        for pk, count in rows.annotate(Count(part)):
            counts[pk].append(count)
    return counts


def rules_of(group: SecurityGroup) -> QuerySet[Rule]:
    return group.rules.select_related("remote_group").order_by("-direction", "created_at", "id")


def rules_naming(caller: Caller, group: SecurityGroup) -> QuerySet[Rule]:
    """Those of other groups."""
    rows = resources.visible(caller, Rule).filter(remote_group=group).exclude(security_group=group)
    return rows.select_related("security_group", "remote_group").order_by("created_at", "id")


def addresses(caller: Caller, *, servers: Collection[Any] = (), ip: str = "") -> QuerySet[Address]:
    """The fixed ones of these servers, or those of any port that are this `ip`."""
    ports = resources.visible(caller, Port).exclude(device_owner=FLOATING_IP)
    wanted = Q(ip=ip) if ip else Q(port__device_id__in=list(map(str, servers)), port__position__isnull=False)
    rows = Address.objects.filter(wanted, port__in=ports).select_related("subnet__network", "port")
    return rows.order_by("subnet__ip_version", "port__position", "id")


def floating_to(held: Iterable[Address]) -> list[str]:
    rows = FloatingIp.objects.filter(port_id__in=[each.port_id for each in held])
    return list(rows.order_by("ip").values_list("ip", flat=True))


def behind(caller: Caller, floating_ip: str) -> QuerySet[Address]:
    """The fixed address that it leads to, if the caller may see it and it leads to one."""
    for each in resources.visible(caller, FloatingIp).filter(ip=floating_ip).exclude(port_id=None):
        return addresses(caller, ip=str(each.fixed_ip)).filter(port=each.port_id)
    return Address.objects.none()


def holders_in(subnet: Subnet) -> int:
    return subnet.addresses.filter(port__position__isnull=False).count()


def ports_in(caller: Caller, group: SecurityGroup) -> QuerySet[Port]:
    return resources.visible(caller, Port).filter(memberships__group=group).order_by("-created_at", "id")
