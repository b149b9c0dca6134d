"""A believable cloud to look at, made through the same actions as any other. It is safe to run again."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from baremetal import inventory
from baremetal.actions import allocations, imports
from baremetal.actions import nodes as node_actions
from baremetal.queries import allocations as allocation_queries
from baremetal.queries import nodes
from cloudsite.console.queries import lists, networking, server_search, storage
from cloudsite.core import context
from cloudsite.core.errors import Conflict, Unavailable
from cloudsite.core.fleet import members
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.identity.actions import grants
from cloudsite.identity.actions import projects as project_actions
from cloudsite.identity.actions import users as user_actions
from cloudsite.identity.queries import projects, roles, users
from cloudsite.identity.queries.paging import Listing
from cloudsite.network import service as network
from cloudsite.network.actions import floating_ips, networks, routers, subnets
from cloudsite.network.queries import floating_ips as floating_ip_queries
from cloudsite.network.store.routers import Gateway
from cloudsite.volumes.actions import volumes
from cloudsite.volumes.actions.orders import Order
from cloudsite.volumes.queries import pools
from cloudsite.volumes.store.attachments import Use
from compute.actions import aggregates, attaching, boot, live_migrations, power, quotas
from compute.actions import flavors as flavor_actions
from compute.actions import hosts as host_actions
from compute.drivers import Capability
from compute.drivers.simulator import Effect
from compute.models import Flavor
from compute.policies import hosts as host_policies
from compute.queries import aggregates as aggregate_queries
from compute.queries import flavors, hosts, hypervisors, migration_queues, server_lists
from compute.queries.server_rows import ServerRow
from compute.store import simulated_faults
from compute.store.drivers import having
from compute.store.hosts import NewHost

_MEMBER = frozenset({"member", "reader"})
PATIENCE = 180
RACKS = "abc"
HOSTS_IN_RACK = 2
QUEUE = 4
STALLED_POLLS = 600
"""About five minutes."""


@dataclass(frozen=True)
class Team:
    project: str
    description: str
    user: str
    cidr: str
    servers: Sequence[tuple[str, str, int]]
    """Each is a name, a flavor and how many."""


TEAMS = (
    Team(
        "storefront",
        "The shop and its checkout",
        "amara",
        "10.10.0.0/22",
        [("web", "c1.xlarge", 6), ("checkout", "c1.xlarge", 3), ("orders-db", "r1.2xlarge", 2)],
    ),
    Team(
        "analytics",
        "The warehouse and nightly reports",
        "jonas",
        "10.20.0.0/22",
        [("spark", "r1.4xlarge", 5), ("kafka", "r1.2xlarge", 3), ("trainer", "g1.large", 1)],
    ),
    Team(
        "platform",
        "Builds, metrics and shared tools",
        "mei",
        "10.30.0.0/22",
        [("ci-runner", "r1.2xlarge", 6), ("metrics", "c1.xlarge", 2), ("staging", "m1.medium", 2)],
    ),
)
FLAVORS: Sequence[tuple[str, int, int, int, dict[str, str]]] = (
    # name, vCPUs, memory in GiB, disk in GB, extra specs
    ("c1.xlarge", 16, 16, 160, {}),
    ("r1.2xlarge", 16, 64, 320, {}),
    ("r1.4xlarge", 32, 128, 640, {}),
    ("g1.large", 8, 32, 200, {"resources:VGPU": "1"}),  # No host has one, so that there is a failure to read.
)
NODES = "name,driver,resource_class,traits\n" + "".join(
    f"{name}-{number:02},fake-hardware,{name},{traits}\n"
    for name, count, traits in (("compute", 6, "CUSTOM_NVME"), ("gpu", 3, "CUSTOM_GPU"), ("storage", 3, ""))
    for number in range(1, count + 1)
)


def fill(say: Callable[[str], None]) -> None:
    _require_a_playground()
    _add_hosts_and_flavors()
    for team in TEAMS:
        _add_team(team)
        say(f"Project {team.project} has its network and servers.")
    imports.import_nodes(SYSTEM, inventory.read(NODES.encode()), provide=True)
    _wait("the servers to boot", lambda: not any(server.task == "spawning" for server in _servers()))
    _wait("the nodes to be verified", lambda: not any(node.locked_by for node in nodes.search(SYSTEM)))
    for team in TEAMS:
        _furnish(team)
    _add_aggregate()
    _use_nodes()
    say("Bare-metal nodes are enrolled, and some allocated.")
    for server in _servers():
        if server.name.startswith("staging") and server.status == "ACTIVE" and not server.task:
            power.stop(SYSTEM, str(server.uuid))
    if host := _queue_migrations():
        say(f"Live migrations are queued on {host}. The first takes about five minutes, unless forced.")


def _require_a_playground() -> None:
    every = hypervisors.search(SYSTEM, host_policies.LIST, hypervisors.HypervisorSearch())
    if real := [each.host.name for each in every if each.host.driver in having(Capability.RUNS_GUESTS)]:
        raise Conflict(f"This cloud has a real host, {real[0]}. The demo is only for a simulated one.")
    if not all(members.current().workers(cell) for cell in hosts.cells_with_hosts()):
        raise Unavailable("No worker is running. Start the cloud with `up`, and run this beside it.")


def _add_hosts_and_flavors() -> None:
    for cell in hosts.cells_with_hosts():
        names = [f"{cell}-{rack}{number}" for rack in RACKS for number in range(1, HOSTS_IN_RACK + 1)]
        new = [NewHost(name, vcpus=32, memory_mb=256 * 1024, disk_gb=2048) for name in names]
        host_actions.add_hosts(SYSTEM, cell, new)
    known = _flavor_ids()
    for name, vcpus, gib, disk, specs in FLAVORS:
        if name not in known:
            size = {"vcpus": vcpus, "memory_mb": gib * 1024, "root_gb": disk, "extra_specs": specs}
            flavor_actions.create(SYSTEM, Flavor(flavorid=name, name=name, **size))


def _add_team(team: Team) -> None:
    """Its user has no password, so the demo opens no way in."""
    (project,) = projects.search(SYSTEM, Listing(team.project)) or [
        project_actions.create(SYSTEM, team.project, description=team.description)
    ]
    (user,) = users.search(SYSTEM, Listing(team.user)) or [user_actions.create(SYSTEM, team.user)]
    grants.grant(SYSTEM, user.id, project.id, roles.search(SYSTEM, Listing(name="member"))[0].id)
    quotas.update(SYSTEM, project.id, {"instances": 20, "cores": 320, "ram": 1024 * 1024}, force=True)
    caller = Caller(user.id, project.id, _MEMBER)
    lan = next((each for each in lists.usable_networks(caller) if each.name == f"{team.project}-net"), None)
    if lan is None:
        lan = networks.create(caller, project.id, {"name": f"{team.project}-net"})
        subnets.create(caller, project.id, {"network_id": str(lan.id), "cidr": team.cidr, "ip_version": 4})
    bootable = lists.bootable_images(caller, 1)
    if not bootable:
        raise Conflict("The demo needs a public image to boot. Upload one first.")
    existing = {server.name for server in _servers() if server.project_id == project.id}
    flavor_ids = _flavor_ids()
    for stem, flavor, count in team.servers:
        for name in (f"{stem}-{number}" for number in range(1, count + 1)):
            if name not in existing and flavor in flavor_ids:
                ports = [network.NetworkRequest(str(lan.id))]
                with context.serving(context.RequestContext(user_id=user.id, project_id=project.id)):
                    boot.boot(caller, boot.Order(name, str(bootable[0].id), flavor_ids[flavor], ports))


def _furnish(team: Team) -> None:
    """Its first server gets a floating IP and a volume, as far as the cloud has those to give."""
    ((project,), (user,)) = (
        projects.search(SYSTEM, Listing(team.project)),
        users.search(SYSTEM, Listing(team.user)),
    )
    caller, name = Caller(user.id, project.id, _MEMBER), f"{team.servers[0][0]}-1"
    server = next((each for each in _servers() if (each.project_id, each.name) == (project.id, name)), None)
    if server is None or server.status != "ACTIVE":
        return
    outside = floating_ip_queries.list_external_networks(caller)
    if outside and not networking.routers(caller).exists():
        fields = routers.Fields({"name": f"{team.project}-edge"}, Gateway(outside[0].pk))
        router = routers.create(caller, project.id, fields)
        for subnet in networking.unrouted_subnets(caller, project.id):
            routers.add_subnet(caller, router, str(subnet.pk))
        for interface in networking.interfaces(server.uuid)[:1]:
            floating_ips.create(
                caller, project.id, {"network_id": str(outside[0].pk), "port_id": str(interface.port.pk)}
            )
    if any(pools.zones().values()) and not storage.volumes(caller).exists():
        volume = volumes.create(caller, Order(size=100, name=f"{name}-data"))
        _wait("a volume", storage.free_volumes(caller, project.id).exists)
        attaching.attach(caller, str(server.uuid), str(volume.pk), Use())


def _add_aggregate() -> None:
    """It is no zone, so that no server is kept from moving."""
    if all(each.name != "rack-a" for each in aggregate_queries.every(SYSTEM)):
        rack = str(aggregates.create(SYSTEM, "rack-a").pk)
        for cell in hosts.cells_with_hosts():
            for number in range(1, HOSTS_IN_RACK + 1):
                aggregates.add_host(SYSTEM, rack, f"{cell}-a{number}")


def _use_nodes() -> None:
    node_actions.begin_maintenance(SYSTEM, nodes.find(SYSTEM, "storage-03"), "Replacing disk 4.")
    existing = {each.name for each in allocation_queries.search(SYSTEM)}
    for name, resource_class, traits in (
        ("render-farm", "gpu", ["CUSTOM_INFINIBAND"]),  # No node has it.
        ("ceph-osd-1", "storage", []),
        ("model-training", "gpu", ["CUSTOM_GPU"]),
    ):
        if name not in existing:
            request = allocations.Request(name=name, resource_class=resource_class, traits=traits)
            allocations.allocate(SYSTEM, request)


def _queue_migrations() -> str | None:
    if queues := migration_queues.every(SYSTEM):
        return queues[0].host
    running = [server for server in _servers() if server.status == "ACTIVE" and not server.task]
    if not running:
        return None
    names = [str(server.host) for server in running]
    busiest = max(names, key=names.count)
    # The first is slow to converge, as under a busy guest, so that the queue stays in view for a while.
    host = hosts.named(busiest)
    simulated_faults.inject(host, "migration", Effect.IGNORE, times=STALLED_POLLS)
    for server in [server for server in running if server.host == busiest][:QUEUE]:
        live_migrations.migrate(SYSTEM, str(server.uuid))
    return busiest


def _servers() -> list[ServerRow]:
    ours = [each.id for each in projects.search(SYSTEM) if each.name in {team.project for team in TEAMS}]
    search = server_lists.Search(1000, all_projects=True, conditions=[server_search.in_projects(ours)])
    return server_lists.detailed(SYSTEM, search).rows


def _flavor_ids() -> dict[str, str]:
    return {flavor.name: flavor.flavorid for flavor in flavors.search(SYSTEM, flavors.FlavorSearch())}


def _wait(what: str, ready: Callable[[], bool]) -> None:
    gives_up_at = time.monotonic() + PATIENCE
    while not ready():
        if time.monotonic() > gives_up_at:
            raise Unavailable(f"Waited {PATIENCE} seconds for {what}. See the console's Operations page.")
        time.sleep(0.5)
