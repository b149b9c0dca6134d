"""`host add`, `set`, `list`, `quarantined` and `remove`."""

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterable
from dataclasses import replace

from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import SYSTEM
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.actions import hosts as actions
from compute.actions.storage import check_new_hosts
from compute.commands.group import Subcommands, as_json, table
from compute.host_states import HostState
from compute.models import Host
from compute.policies import hosts as policies
from compute.queries import fencing, hosts, hypervisors
from compute.store import simulated_bmcs, zones
from compute.store.drivers import LIBVIRT, is_real
from compute.store.hosts import NewHost

_SIZES = ("vcpus", "memory_mb", "disk_gb")
_COLUMNS = ("name", "cell", "zone", "driver", "state", "status", "servers", *_SIZES, "network", "node")
_MIGRATION_ADDRESS = "The IP address or name at which it receives live migrations. Default: that in its URI."
_UNPROTECTED = "Take servers even if it cannot enforce their security groups or separate their VLANs."
_ONLY_IN_JSON = (
    "chassis",
    "migration_address",
    "enforces_security_groups",
    "separates_vlans",
    "allows_unprotected",
    "warnings",
    "host_state",
    "node_uuid",
    "bmc_checked_at",
    "bmc_problem",
    "recovery_pause",
    "restore",
)


def declare(subcommands: Subcommands) -> None:
    parser = subcommands.add("add", add)
    parser.add_argument("names", nargs="+", metavar="name")
    parser.add_argument("--cell", required=True)
    parser.add_argument("--libvirt", metavar="URI", help="A real host, such as qemu+ssh://root@node1/system.")
    parser.add_argument(
        "--simulated",
        action="store_true",
        help="Hosts that run nothing. This is the default, but only in a cloud that has no real host.",
    )
    parser.add_argument("--migration-address", metavar="ADDRESS", help=_MIGRATION_ADDRESS)
    parser.add_argument("--allow-unprotected", action="store_true", help=_UNPROTECTED)
    parser.add_argument(
        "--shared-storage",
        metavar="NAME",
        help="A cell's simulated hosts with the same NAME share their guests' disks.",
    )
    sizes = parser.add_argument_group("a simulated host's size")
    sizes.add_argument("--vcpus", type=int, help=f"Cores. Default: {NewHost.vcpus}.")
    sizes.add_argument("--memory-mb", type=int, help=f"Default: {NewHost.memory_mb}.")
    sizes.add_argument("--disk-gb", type=int, help=f"Default: {NewHost.disk_gb}.")

    parser = subcommands.add("set", change)
    parser.add_argument("name")
    address = parser.add_mutually_exclusive_group()
    address.add_argument("--migration-address", metavar="ADDRESS", help=_MIGRATION_ADDRESS)
    address.add_argument("--no-migration-address", action="store_true", help="Go back to the default.")
    parser.add_argument("--allow-unprotected", action=BooleanOptionalAction, help=_UNPROTECTED)
    node = parser.add_mutually_exclusive_group()
    node.add_argument("--node", help="The bare-metal node whose BMC controls the host, by name or UUID.")
    node.add_argument("--no-node", action="store_true", help="Free its node. It can then not be fenced.")

    parser = subcommands.add("list", show)
    parser.add_argument("--cell", help="Only this cell's.")
    parser.add_argument("--json", action="store_true", help="Print JSON.")

    subcommands.add("quarantined", quarantined)
    subcommands.add("remove", remove).add_argument("name")


def add(options: Namespace) -> str:
    """Add hosts to a cell. They take servers at once."""
    new_hosts = [_new_host(name, options) for name in options.names]
    if options.migration_address is not None:
        if len(new_hosts) > 1:
            raise BadRequest("Each host needs its own --migration-address. Add them one at a time.")
        new_hosts = [replace(new_hosts[0], migration_address=options.migration_address)]
    explicit = options.simulated or options.libvirt is not None
    added = actions.add_hosts(SYSTEM, options.cell, new_hosts, beside_real=explicit)
    lines = [
        f"Host {host.name} is in cell {host.cell}, "
        f"with {host.vcpus} cores, {host.memory_mb} MiB of RAM and {host.disk_gb} GB of disk."
        + (f" It is on OVN, as the chassis {host.chassis}." if host.chassis else "")
        for host in added
    ]
    unreached = [f"Warning: {each}" for each in check_new_hosts(SYSTEM, added)]
    unfitted = [
        f"Warning: {host.name} has no BMC. Link one with `host set {host.name} --node NODE`."
        for host in added
        if not (host.node_uuid or is_real(host)) and simulated_bmcs.is_on()
    ]
    return "\n".join([*lines, *_warnings(added), *unreached, *unfitted])


def change(options: Namespace) -> str:
    """Change a host's settings."""
    changes, said = actions.HostChanges(), []
    if options.migration_address is not None or options.no_migration_address:
        changes["migration_address"] = options.migration_address
        said.append(f"receives live migrations at {options.migration_address or 'its default address'}")
    if options.allow_unprotected is not None:
        changes["allows_unprotected"] = options.allow_unprotected
        said.append(f"{'takes' if options.allow_unprotected else 'refuses'} new ports that it cannot protect")
    if options.node is not None or options.no_node:
        changes["node"] = options.node
        said.append("is linked to no node" if options.no_node else f"is linked to node {options.node}")
    if not changes:
        raise BadRequest("Say what to change, such as --node, --migration-address or --allow-unprotected.")
    host = actions.change_host(SYSTEM, options.name, changes)
    warning = f"\nWarning: It could not be fenced. {host.bmc_problem}" if host.bmc_problem else ""
    return f"Host {host.name} {', and '.join(said)}.{warning}"


def show(options: Namespace) -> str:
    """Show each host's state and size. Those of a down cell are unknown."""
    mappings = hosts.mappings(options.cell)
    found = hypervisors.search(SYSTEM, policies.LIST_DETAIL, hypervisors.HypervisorSearch(cell=options.cell))
    reports, zone = fencing.of_hosts([each.host for each in found]), zones.zones_of_hosts()
    described = {each.host.name: _describe(each) for each in found}
    known = {each.host.name: described[each.host.name] | each.as_fields() for each in reports}
    rows = [
        dict.fromkeys((*_COLUMNS, *_ONLY_IN_JSON))
        | {"name": mapping.name, "cell": mapping.cell, "zone": zone[mapping.name]}
        | known.get(mapping.name, {"state": "unknown"})
        for mapping in mappings
    ]
    if options.json:
        return as_json(rows)
    for row in rows:
        if row["host_state"] not in (None, HostState.UP):
            row["state"] = f"down ({row['host_state']})"
    cells_of_rows = ([row[column] for column in _COLUMNS] for row in rows)
    listing = table([column.upper() for column in _COLUMNS], cells_of_rows)
    warnings = (f"Warning: {each.host.name}: {warning}" for each in reports for warning in each.warnings)
    return "\n".join([listing, *warnings])


def quarantined(options: Namespace) -> str:
    """Show the addresses and volumes that a guest on an unreachable host may still be using."""
    rows = [
        [port.host, port.server_id, port.port_id, port.mac_address, ", ".join(port.ips)]
        for port in network.quarantined_ports()
        if port.port_id
    ]
    headings = ["HOST", "SERVER", "PORT", "MAC", "ADDRESSES"]
    addresses = table(headings, rows) if rows else "No address is quarantined."
    held = volumes.quarantined(volumes.hosts_with_quarantines())
    disks = [[each.host, each.server_id, str(each.disk.volume_id)] for each in held]
    return f"{addresses}\n\n{table(['HOST', 'SERVER', 'VOLUME'], disks)}" if disks else addresses


def remove(options: Namespace) -> str:
    """Remove a host that holds no servers, with its resource provider."""
    actions.remove_host(SYSTEM, hosts.mapping_named(options.name))
    return f"Host {options.name} is removed."


def _new_host(name: str, options: Namespace) -> NewHost:
    sizes = {size: value for size in _SIZES if (value := getattr(options, size)) is not None}
    if options.libvirt is None:
        return NewHost(
            name, allows_unprotected=options.allow_unprotected, storage_id=options.shared_storage, **sizes
        )
    if options.simulated:
        raise BadRequest("A host is real or simulated. Give either --libvirt or --simulated.")
    if options.shared_storage is not None:
        raise BadRequest("A real host's shared storage is detected. Leave out --shared-storage.")
    if sizes:
        raise BadRequest("A real host is measured. Leave out --vcpus, --memory-mb and --disk-gb.")
    return NewHost(name, LIBVIRT, options.libvirt, allows_unprotected=options.allow_unprotected)


def _warnings(found: Iterable[Host]) -> list[str]:
    return [f"Warning: {host.name}: {warning}" for host in found for warning in host.warnings or ()]


def _describe(hypervisor: hypervisors.Hypervisor) -> dict[str, object]:
    host = hypervisor.host
    return {
        "driver": host.driver,
        "network": hosts.network_of(host),
        "chassis": host.chassis,
        "migration_address": host.migration_address,
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host.disabled else "enabled",
        "servers": hypervisor.running,
        "vcpus": host.vcpus,
        "memory_mb": host.memory_mb,
        "disk_gb": host.disk_gb,
        "enforces_security_groups": host.enforces_security_groups,
        "separates_vlans": host.separates_vlans,
        "allows_unprotected": bool(host.allows_unprotected),
    }
