"""Record what a host can do, and put it on OVN when it is ready for that.

`OvnHost`, in the control database, says whether a host is on OVN. Its own row keeps a copy, which is for
lists, and for a control database that is restored from before it joined.
"""

from collections.abc import Sequence
from contextlib import suppress

from cloudsite.network import service as network
from compute.drivers import Capability, Driver, DriverError, HostFacts, HostUnreachable, machine
from compute.models import Host, HostMapping, Server
from compute.states import State
from compute.store import host_networks
from compute.store.drivers import SIMULATOR, having, is_real
from compute.store.inventory_lock import changing_inventory
from placement import service as placement

LOST_STORAGE = (
    "Its pool is not on the storage that it shared with other hosts. Mount that again. "
    "If it is meant to share no longer, drain it, remove it and add it again."
)
_INSPECTED = (
    "enforces_security_groups",
    "separates_vlans",
    "hypervisor_type",
    "hypervisor_version",
    "hostname",
    "storage_id",
    "machine_uuid",
    "chassis",
    "warnings",
    "traits",
)


def inspect(host: Host, driver: Driver, facts: HostFacts) -> None:
    """Put the host on OVN if it is ready for that, and set the fields that `record` writes."""
    host.hypervisor_type, host.hypervisor_version = facts.hypervisor_type, facts.hypervisor_version
    host.hostname, host.machine_uuid = facts.hostname, facts.machine_uuid
    has_lost_storage = host.storage_id != facts.storage_id and _shares_storage_in_use(host)
    if not has_lost_storage:
        host.storage_id = facts.storage_id
    _publish_traits(host, facts.traits)
    if host.chassis and not network.is_ovn_host(host.name):
        _join(host, host.chassis)
    refusal = _try_to_join(host, driver) if is_real(host) and network.uses_ovn() else None
    host.chassis = network.ovn_hosts().get(host.name)
    host.enforces_security_groups = bool(host.chassis) or facts.enforces_security_groups
    host.separates_vlans = bool(host.chassis) or facts.separates_vlans
    about_bridges = () if host.chassis else facts.bridge_warnings
    set_warnings(
        host,
        [
            *about_bridges,
            *host_networks.advice_on_protection(host),
            *facts.warnings,
            *([LOST_STORAGE] if has_lost_storage else []),
            *filter(None, [refusal]),
        ],
    )


def set_warnings(host: Host, of_driver: Sequence[str]) -> None:
    """To these, and those about its networks."""
    host.warnings = list(of_driver)
    if is_real(host):
        host.warnings += host_networks.warnings_for(network.fabric(), host, occupied=_is_occupied(host))


def record(host: Host) -> None:
    Host.objects.filter(pk=host.pk).update(**{name: getattr(host, name) for name in _INSPECTED})


def follow_chassis() -> list[Host]:
    """Make the traits of the cell's real hosts agree with OVN. Returns those whose rows do not."""
    if not (real := list(Host.objects.filter(driver__in=having(Capability.RUNS_GUESTS)))):
        return []
    fabric = network.fabric()
    host_networks.publish_traits(fabric, real)
    return [host for host in real if _is_outdated(fabric, host)]


def equip_simulated() -> None:
    """Give the cell's simulated hosts, which are never inspected, the hardware traits that are new."""
    simulated = Host.objects.filter(driver=SIMULATOR).exclude(traits=sorted(machine.TRAITS))
    for host in simulated.only("uuid", "traits"):
        _publish_traits(host, machine.TRAITS)
        Host.objects.filter(pk=host.pk).update(traits=host.traits)


def _publish_traits(host: Host, reported: frozenset[str]) -> None:
    """An operator's own traits stay. Only the driver can say what hardware a host offers."""
    gone = machine.TRAITS.union(host.traits) - reported
    provider = placement.cloud().provider(str(host.uuid))
    if provider and (provider.traits & gone or reported - provider.traits):
        with suppress(placement.NoSuchProvider):  # It was removed meanwhile.
            placement.change_traits(provider.uuid, add=reported, remove=gone)
    host.traits = sorted(reported)


def _is_outdated(fabric: network.Fabric, host: Host) -> bool:
    if host.chassis != fabric.hosts.get(host.name):
        return True
    # Its servers matter only if it could otherwise join.
    may_join = not host.chassis and host_networks.match(fabric, host, occupied=False).chassis
    due = host_networks.warnings_for(fabric, host, occupied=bool(may_join) and _is_occupied(host))
    return due != [each for each in host.warnings or () if each.startswith(host_networks.ABOUT_OVN)]


def _try_to_join(host: Host, driver: Driver) -> str | None:
    """Returns the driver's reason, if it is the hypervisor that cannot."""
    fabric, occupied = network.fabric(), _is_occupied(host)
    chassis = host_networks.match(fabric, host, occupied=occupied).chassis
    if chassis is None or chassis == fabric.hosts.get(host.name):
        return None
    try:
        driver.check_open_vswitch()
    except HostUnreachable:
        raise
    except DriverError as error:
        return error.message
    with changing_inventory():
        with suppress(placement.NoSuchProvider):  # A new host has none yet.
            placement.change_traits(str(host.uuid))  # For its lock, which a claim on the host needs too.
        occupied = occupied or _is_claimed(host)
        if host_networks.match(network.fabric(), host, occupied=occupied).chassis == chassis:
            _join(host, chassis)
    return None


def _join(host: Host, chassis: str) -> None:
    """Unless it has been removed meanwhile."""
    with changing_inventory():
        if HostMapping.objects.filter(uuid=host.uuid).exists():
            network.join_host(host.name, chassis)
            host_networks.publish_traits(network.fabric(), [host])


def _shares_storage_in_use(host: Host) -> bool:
    """A mount that is late must not make the others' disks pass for local ones, which a restart gives up."""
    sharing = Host.objects.using(host.cell).filter(storage_id=host.storage_id).exclude(storage_id=None)
    servers = Server.objects.using(host.cell).filter(host__in=sharing.values("name"))
    return sharing.count() > 1 and servers.exclude(state=State.DELETED).exists()


def _is_occupied(host: Host) -> bool:
    """A claim comes before its server does, and a restore may lose it."""
    present = Server.objects.using(host.cell).filter(host=host.name).exclude(state=State.DELETED)
    return present.exists() or _is_claimed(host)


def _is_claimed(host: Host) -> bool:
    return bool(placement.holders_of([str(host.uuid)]))
