"""Write the records of hosts.

A host is three records: its mapping and its resource provider in the control database, and its row in
its cell. They are made in the order mapping, row, provider, so nothing is scheduled on a host that its
cell does not know. The provider and the mapping go first, and together. Whatever a crash leaves between
these steps, `sync_records` or a repeat of the command finishes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, cells, locked, transaction, using_cell
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.operations import actions as operations
from cloudsite.core.options import Option
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.drivers import HostFacts
from compute.host_states import STATE_COLUMNS, HostEvent, HostState, state_of
from compute.models import Host, HostMapping, Server
from compute.states import State
from compute.store import (
    bmcs,
    eligibility,
    host_networks,
    host_states,
    inspections,
    migration_addresses,
    recoveries,
    restore_holds,
    simulated_bmcs,
    simulated_faults,
    stale_guests,
)
from compute.store.drivers import SIMULATOR, for_request, is_real
from compute.store.inventory_lock import changing_inventory
from placement import service as placement

CPU_RATIO = Option("cpu_allocation_ratio", 4.0, "Virtual CPUs that a new host offers for each core.")
RAM_RATIO = Option("ram_allocation_ratio", 1.0, "How far a new host's memory is overcommitted.")
DISK_RATIO = Option("disk_allocation_ratio", 1.0, "How far a new host's disk is overcommitted.")

_DESCRIPTION = ("driver", "sealed_uri", "vcpus", "memory_mb", "disk_gb")
_IDENTITY = attrgetter("driver", "uri", "vcpus", "memory_mb", "disk_gb")


@dataclass(frozen=True)
class NewHost:
    """The sizes are a simulated host's. Any other driver measures its own."""

    name: str
    driver: str = SIMULATOR
    uri: str = field(default="", repr=False)
    vcpus: int = 128
    memory_mb: int = 512 * 1024
    disk_gb: int = 4096
    migration_address: str | None = None
    allows_unprotected: bool = False
    storage_id: str | None = None
    """Simulated hosts with the same one share their guests' disks."""


def add(cell: str, new_hosts: Sequence[NewHost]) -> list[Host]:
    """Measure the hosts and make their records. Safe to repeat."""
    measured = [_measure(cell, new) for new in new_hosts]
    mappings = _map(cell, [new.name for new in new_hosts])
    with locked(cell, "hosts"):
        hosts = [_record(mappings[host.name], host) for host, _ in measured]
    for host, (_, facts) in zip(hosts, measured, strict=True):
        if is_real(host):
            with using_cell(cell), for_request(host) as driver:
                inspections.inspect(host, driver, facts)
                inspections.record(host)
    _provide(hosts)
    simulated_bmcs.fit(hosts)
    for host, new in zip(hosts, new_hosts, strict=True):
        if new.migration_address:
            migration_addresses.put(host, new.migration_address)
        if new.allows_unprotected:
            allow_unprotected(host, True)
        else:
            publish_networks(host)  # One that was there already may have been mended.
    return hosts


def set_status(
    mapping: HostMapping,
    *,
    disabled: bool | None = None,
    reason: str | None = None,
    forced_down: bool | None = None,
) -> Host:
    """Change what is not None. The `reason` goes with `disabled`."""
    changes: dict[str, Any] = {"updated_at": timezone.now()}
    if disabled is not None:
        changes |= {"disabled": disabled, "disabled_reason": reason if disabled else None}
    with transaction(mapping.cell):
        row = Host.objects.filter(uuid=mapping.uuid)
        row.update(**changes)
        if forced_down is not None:
            host_states.record(HostEvent.FORCED_DOWN if forced_down else HostEvent.FORCED_UP, list(row))
    if not (host := publish_status(mapping.cell, str(mapping.uuid))):
        raise NotFound(f"Host {mapping.name} is not in cell {mapping.cell}. Add it again, or remove it.")
    if forced_down:
        give_up_holdings(host)
        recoveries.wake(host.cell)
    return host


def give_up_holdings(host: Host) -> None:
    """Once it is fenced: end its quarantines, and wake the work that waits for it."""
    stale_guests.release(host.name)
    operations.wake(host.cell, lane=host.name)


def allow_unprotected(host: Host, allowed: bool) -> None:
    Host.objects.using(host.cell).filter(uuid=host.uuid).update(allows_unprotected=allowed)
    host.allows_unprotected = allowed
    publish_networks(host)


def publish_networks(host: Host) -> None:
    """From its row as it is now. After a crash or a race, the cell's `WatchChassis` does the same."""
    if is_real(host):
        host_networks.publish_traits(network.fabric(), Host.objects.using(host.cell).filter(uuid=host.uuid))


def set_reachable(hosts: Iterable[Host], reachable: bool) -> None:
    """Record the outcome of their checks. Once that has committed, `publish_status` of each."""
    for cell, theirs in groupby(hosts, attrgetter("cell")):
        with transaction(cell):
            host_states.record(HostEvent.ANSWERED if reachable else HostEvent.FELL_SILENT, list(theirs))


def publish_status(cell: str, uuid: str) -> Host | None:
    """Make the provider's traits say what the host's row says, and return the row.

    No transaction spans the two databases. Each writer reads the row again after its write, so the
    last of several racing writers leaves the traits right.
    """
    published = None
    while True:
        with using_cell(cell):
            host = Host.objects.filter(uuid=uuid).first()
        if host is None or (traits := _status_traits(host)) == published:
            return host
        try:
            placement.change_traits(uuid, add=traits, remove=eligibility.UNUSABLE - traits)
        except placement.NoSuchProvider:
            return host  # It is being added or removed.
        published = traits


def remove(mapping: HostMapping) -> None:
    """Refused while anything is claimed on the host, even by a server that is still being built."""
    with using_cell(mapping.cell):
        if count := Server.objects.filter(host=mapping.name).exclude(state=State.DELETED).count():
            raise Conflict(
                f"Unable to delete compute service that is hosting instances: {mapping.name} holds {count}. "
                "Migrate or delete them first."
            )
    with changing_inventory():
        stale_guests.require_nothing_held([mapping.name])
        unmap(HostMapping.objects.filter(pk=mapping.pk))
    with using_cell(mapping.cell):
        Host.objects.filter(uuid=mapping.uuid).delete()
    recoveries.resume(mapping.cell, mapping.name)
    simulated_faults.forget(mapping)


def unmap(mappings: Iterable[HostMapping]) -> None:
    """Take hosts out of the control database, while `changing_inventory`."""
    mappings = list(mappings)
    bmcs.unlink_removed(mappings)
    for mapping in mappings:
        stale_guests.release(mapping.name)
        network.forget_host(mapping.name)
        network.mark_unfiltered({mapping.name: False})
        volumes.forget_host_checks(mapping.uuid)
        try:
            placement.delete_provider(str(mapping.uuid))
        except placement.ProviderInUse:
            holders = ", ".join(sorted(placement.consumers_on(str(mapping.uuid)))[:5])
            raise Conflict(
                f"Host {mapping.name} has resources claimed by servers or migrations ({holders}). "
                "Finish or delete them first."
            ) from None
        mapping.delete()


def sync_records(cell: str) -> None:
    """Bring a cell's rows and their providers back in step, after a crash or an edit through Placement."""
    with using_cell(cell):
        # Rows are read before mappings, since a row is always the younger of the two.
        rows = list(Host.objects.values_list("uuid", "disabled", *STATE_COLUMNS))
        mapped = set(HostMapping.objects.filter(cell=cell).values_list("uuid", flat=True))
        published = placement.members_of(eligibility.aggregate_of(cell), eligibility.UNUSABLE)
        for uuid, disabled, *columns in rows:
            traits = _traits(disabled, state_of(*columns) is not HostState.UP)
            if uuid not in mapped:
                half_removed(cell).filter(uuid=uuid).delete()
            elif str(uuid) not in published:
                _provide(list(Host.objects.filter(uuid=uuid)))
            elif published[str(uuid)] != traits:
                publish_status(cell, str(uuid))


def half_removed(cell: str) -> QuerySet[Host]:
    """The rows that can go if they have no mapping. Any other may be newer than the control database."""
    occupied = Server.objects.using(cell).exclude(state=State.DELETED).exclude(host=None).values("host")
    rows = Host.objects.using(cell)
    return rows.none() if restore_holds.is_on_or_due(CONTROL, cell) else rows.exclude(name__in=occupied)


def map_again(host: Host) -> None:
    """Give a host's row its mapping and provider, which a restore of the control database has lost."""
    with changing_inventory():
        if HostMapping.objects.filter(name=host.name).exclude(uuid=host.uuid).exists():
            raise Conflict(f"Another host is named {host.name}. Remove it, and repair again.")
        mapping, _ = HostMapping.objects.get_or_create(
            uuid=host.uuid,
            defaults={
                "name": host.name,
                "service_uuid": host.service_uuid,
                "cell": host.cell,
                "has_node": bool(host.node_uuid),
            },
        )
    with locked(host.cell, "hosts"):
        if mapping.pk != host.pk:
            _renumber(host, mapping.pk)
    _provide([host])


def describe_in_mappings(hosts: Iterable[Host]) -> None:
    for host in hosts:
        told = {name: getattr(host, name) for name in _DESCRIPTION} | migration_addresses.described(host)
        if host.storage_id and not is_real(host):  # Left out otherwise, since release 2 does not know it.
            told["storage_id"] = host.storage_id
        HostMapping.objects.filter(uuid=host.uuid, description__isnull=True).update(description=told)


def evict(mappings: Iterable[HostMapping]) -> None:
    """`unmap`, with whatever is claimed or quarantined there. What its holders have elsewhere stays."""
    trees = placement.cloud().tree_of
    for mapping in mappings:
        tree = trees.get(str(mapping.uuid))
        for consumer, provider in placement.holders_of(list(tree.members) if tree else []):
            held = placement.holding(consumer)
            if held.owner and provider in held.allocations:
                placement.amend(consumer, held.owner, remove={provider: held.allocations[provider]})
        unmap([mapping])


def identified_by(identifier: str, uuid_field: str) -> Q:
    """Hosts and services have a number in old versions of the API, and a UUID in new ones."""
    if looks_like_uuid(identifier):
        return Q((uuid_field, identifier))
    return Q(pk=int(identifier)) if is_number(identifier) else Q(pk__in=[])


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def _renumber(host: Host, number: int) -> None:
    """Another unmapped row may have that number. It is moved aside, and gets its own in its turn."""
    Host.objects.filter(pk=number).exclude(uuid=host.uuid).update(id=-number)
    Host.objects.filter(uuid=host.uuid).update(id=number)


def _map(cell: str, names: list[str]) -> dict[str, HostMapping]:
    with changing_inventory():
        cells.refresh()
        cells.find(cell)  # It may have been removed while we waited for the lock.
        mappings = {mapping.name: mapping for mapping in HostMapping.objects.filter(name__in=names)}
        for mapping in mappings.values():
            if mapping.cell != cell:
                raise Conflict(f"A host named {mapping.name} is in cell {mapping.cell} already.")
        missing = [name for name in dict.fromkeys(names) if name not in mappings]
        if taken := placement.first_name_taken(missing):
            raise Conflict(f"Placement has a resource provider named {taken}. Choose another name.")
        made = HostMapping.objects.bulk_create(HostMapping(name=name, cell=cell) for name in missing)
    return mappings | {mapping.name: mapping for mapping in made}


def _measure(cell: str, new: NewHost) -> tuple[Host, HostFacts]:
    """The host's row, unsaved, as its driver describes it."""
    host = Host(name=new.name, driver=new.driver, sealed_uri=secrets.encrypt(new.uri) if new.uri else "")
    host.vcpus, host.memory_mb, host.disk_gb = new.vcpus, new.memory_mb, new.disk_gb
    host.storage_id, host._state.db = new.storage_id, cell
    with for_request(host) as driver:
        facts = driver.describe()
    vars(host).update(asdict(facts), traits=sorted(facts.traits), warnings=list(facts.warnings))
    return host, facts


def _record(mapping: HostMapping, host: Host) -> Host:
    known = Host.objects.filter(name=host.name).first()
    if known and known.uuid == mapping.uuid:
        is_on_other_storage = not is_real(host) and known.storage_id != host.storage_id
        if _IDENTITY(known) != _IDENTITY(host) or is_on_other_storage:
            raise Conflict(f"A different host named {host.name} exists already. Remove it first.")
        return known
    if known:
        known.delete()  # Left by a removal that was cut short.
    host.id, host.uuid, host.service_uuid = mapping.pk, mapping.uuid, mapping.service_uuid
    host.save(force_insert=True)
    return host


def _provide(hosts: Sequence[Host]) -> None:
    """Give each host a provider, unless it was removed meanwhile. Inventories that exist are kept."""
    with changing_inventory():
        rows = HostMapping.objects.filter(uuid__in=[host.uuid for host in hosts])
        mapped = {mapping.uuid: mapping for mapping in rows.prefetch_related("aggregates")}
        stocked = placement.existing_providers([str(uuid) for uuid in mapped])
        describe_in_mappings(host for host in hosts if host.uuid in mapped)
        fabric = network.fabric() if any(map(is_real, hosts)) else None
        for host in hosts:
            if mapping := mapped.get(host.uuid):
                groups = [str(aggregate.uuid) for aggregate in mapping.aggregates.all()]
                carries = host_networks.traits_for(fabric, host) if fabric and is_real(host) else ()
                placement.ensure_provider(
                    str(host.uuid),
                    host.name,
                    {} if str(host.uuid) in stocked else _stock(host),
                    traits=_status_traits(host).union(host.traits, carries),
                    aggregates=[eligibility.aggregate_of(host.cell), *groups],
                )


def _stock(host: Host) -> dict[str, placement.Stock]:
    sizes = {
        "VCPU": (host.vcpus, CPU_RATIO),
        "MEMORY_MB": (host.memory_mb, RAM_RATIO),
        "DISK_GB": (host.disk_gb, DISK_RATIO),
    }
    return {
        name: placement.Stock(total, max_unit=total, allocation_ratio=ratio.value)
        for name, (total, ratio) in sizes.items()
    }


def _status_traits(host: Host) -> frozenset[str]:
    return _traits(host.disabled, host.is_down)


def _traits(disabled: bool, down: bool) -> frozenset[str]:
    held = {eligibility.DISABLED: disabled, eligibility.DOWN: down}
    return frozenset(trait for trait, applies in held.items() if applies)
