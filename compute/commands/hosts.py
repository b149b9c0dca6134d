"""`host add`, `list` and `remove`."""

from argparse import Namespace

from cloudsite.core.db import cells
from cloudsite.core.policy import SYSTEM
from compute.actions import hosts as actions
from compute.actions.hosts import NewHost
from compute.commands.group import Subcommands, as_json, table
from compute.models import HostMapping
from compute.policies import hosts as policies
from compute.queries import hosts, hypervisors, zones
from compute.queries.hypervisors import Hypervisor, HypervisorSearch

_COLUMNS = ("name", "cell", "zone", "driver", "state", "status", "servers", "vcpus", "memory_mb", "disk_gb")


def declare(subcommands: Subcommands) -> None:
    parser = subcommands.add("add", add)
    parser.add_argument("names", nargs="+", metavar="name")
    parser.add_argument("--cell", required=True)
    sizes = parser.add_argument_group("a simulated host's size")
    sizes.add_argument("--vcpus", type=int, default=NewHost.vcpus, help="Cores. Default: %(default)s.")
    sizes.add_argument("--memory-mb", type=int, default=NewHost.memory_mb, help="Default: %(default)s.")
    sizes.add_argument("--disk-gb", type=int, default=NewHost.disk_gb, help="Default: %(default)s.")

    parser = subcommands.add("list", show)
    parser.add_argument("--cell", help="Only this cell's.")
    parser.add_argument("--json", action="store_true", help="Print JSON.")

    subcommands.add("remove", remove).add_argument("name")


def add(options: Namespace) -> str:
    """Add hosts to a cell. They take servers at once."""
    added = actions.add_hosts(SYSTEM, options.cell, [_new_host(name, options) for name in options.names])
    return "\n".join(
        f"Host {host.name} is in cell {host.cell}, "
        f"with {host.vcpus} cores, {host.memory_mb} MiB of RAM and {host.disk_gb} GB of disk."
        for host in added
    )


def show(options: Namespace) -> str:
    """Show each host's state and size. Those of a down cell are unknown."""
    mappings = HostMapping.objects.order_by("cell", "pk")
    if options.cell:
        mappings = mappings.filter(cell=cells.find(options.cell).name)
    found = hypervisors.search(SYSTEM, policies.LIST_DETAIL, HypervisorSearch(cell=options.cell))
    known, zone = {each.host.name: _describe(each) for each in found}, zones.zones_of_hosts()
    rows = [
        dict.fromkeys(_COLUMNS)
        | {"name": mapping.name, "cell": mapping.cell, "zone": zone[mapping.name]}
        | known.get(mapping.name, {"state": "unknown"})
        for mapping in mappings
    ]
    if options.json:
        return as_json(rows)
    return table([column.upper() for column in _COLUMNS], (list(row.values()) for row in rows))


def remove(options: Namespace) -> str:
    """Remove a host that holds no servers, with its resource provider."""
    actions.remove_host(SYSTEM, hosts.mapping_named(options.name))
    return f"Host {options.name} is removed."


def _new_host(name: str, options: Namespace) -> NewHost:
    return NewHost(name, vcpus=options.vcpus, memory_mb=options.memory_mb, disk_gb=options.disk_gb)


def _describe(hypervisor: Hypervisor) -> dict[str, object]:
    host = hypervisor.host
    return {
        "driver": host.driver,
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host.disabled else "enabled",
        "servers": hypervisor.running,
        "vcpus": host.vcpus,
        "memory_mb": host.memory_mb,
        "disk_gb": host.disk_gb,
    }
