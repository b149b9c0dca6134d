"""One project's networks as a tree: external networks, their routers, those routers' networks, servers."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Count, F, Q, Window
from django.db.models.functions import RowNumber

from cloudsite.console.queries import names
from cloudsite.core.policy import Caller
from cloudsite.network.models import FloatingIp, Network, Port, Router, RouterPort
from cloudsite.network.queries import resources

MOST_NETWORKS = 100
SERVERS_EACH = 12


@dataclass
class Guest:
    id: str
    name: str
    ips: list[str]
    floating: list[str]


@dataclass
class NetworkNode:
    network: Network
    guests: list[Guest] = field(default_factory=list)
    more: int = 0
    routers: list["RouterNode"] = field(default_factory=list)


@dataclass
class RouterNode:
    router: Router | None
    """None if it is another project's."""
    networks: list[NetworkNode] = field(default_factory=list)


@dataclass
class Topology:
    outside: list[NetworkNode]
    inner_routers: list[RouterNode]
    """They have no gateway."""
    unrouted: list[NetworkNode]
    is_cut: bool


def of(caller: Caller, project_id: str) -> Topology:
    """A network on two routers is under both. The number of queries is fixed."""
    open_to_it = Q(project_id=project_id) | Q(shared=True) | Q(external=True)
    rows = resources.visible(caller, Network).filter(open_to_it).order_by("-external", "name", "id")
    networks = list(rows.prefetch_related("subnets")[: MOST_NETWORKS + 1])
    nodes = {each.pk: NetworkNode(each) for each in networks[:MOST_NETWORKS]}
    _add_guests(caller, project_id, nodes)

    inward = RouterPort.objects.filter(is_gateway=False, port__network__in=nodes)
    own = resources.visible(caller, Router).filter(project_id=project_id).order_by("name", "id")
    routers = {each.pk: RouterNode(each) for each in own}
    routed = set()
    for router, network in (
        inward.order_by("port__network__name").values_list("router", "port__network").distinct()
    ):
        if not nodes[network].network.external:
            routers.setdefault(router, RouterNode(None)).networks.append(nodes[network])
            routed.add(network)
    gateways = {
        router: network for router, _, network in resources.gateways(list(routers)) if network in nodes
    }
    for router, node in routers.items():
        if router in gateways:
            nodes[gateways[router]].routers.append(node)
    return Topology(
        outside=[each for each in nodes.values() if each.network.external],
        inner_routers=[node for router, node in routers.items() if router not in gateways],
        unrouted=[each for id, each in nodes.items() if not each.network.external and id not in routed],
        is_cut=len(networks) > MOST_NETWORKS,
    )


def _add_guests(caller: Caller, project_id: str, nodes: dict[UUID, NetworkNode]) -> None:
    """The newest of each network."""
    ports = resources.visible(caller, Port).filter(
        project_id=project_id, position__isnull=False, network__in=nodes
    )
    counts = Counter(dict(ports.values_list("network").annotate(Count("pk")).order_by()))
    ranked = ports.annotate(rank=Window(RowNumber(), partition_by="network", order_by=F("created_at").desc()))
    shown = list(ranked.filter(rank__lte=SERVERS_EACH).values_list("pk", "network", "device_id"))
    ids, ips, floating = [pk for pk, _, _ in shown], defaultdict(list), defaultdict(list)
    for holder, _, ip in resources.fixed_ips(ids):
        ips[holder].append(ip)
    for holder, ip in FloatingIp.objects.filter(port_id__in=ids).values_list("port_id", "ip"):
        floating[holder].append(ip)
    known = names.of_servers(caller, (server for _, _, server in shown))
    for port, network, server in shown:
        nodes[network].guests.append(Guest(server, known.get(server, server[:8]), ips[port], floating[port]))
    for id, node in nodes.items():
        node.guests.sort(key=lambda guest: guest.name)
        node.more = counts[id] - len(node.guests)
