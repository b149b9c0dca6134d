"""Add, change and remove hosts."""

import ipaddress
import re
from collections.abc import Sequence
from typing import TypedDict

from cloudsite.core import secrets
from cloudsite.core.db import CELL0, using_cell
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest, Conflict, InvalidField, Unavailable
from cloudsite.core.fleet import members
from cloudsite.core.lanes import lane
from cloudsite.core.policy import Caller
from cloudsite.core.values import INT32
from compute.drivers import Capability
from compute.host_states import HostState
from compute.models import Host, HostMapping
from compute.policies import hosts as policies
from compute.queries.hosts import cells_with_hosts, named
from compute.store import bmcs, drivers, migration_addresses, protection, recoveries
from compute.store import hosts as store
from compute.workflows import bmc_checks

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")
_DNS_NAME = re.compile(r"(?=.{1,253}\Z)([A-Za-z0-9][A-Za-z0-9-]{0,62}\.)*[A-Za-z][A-Za-z0-9-]{0,62}")
_MIGRATION_ADDRESSES_SINCE = 3


class HostChanges(TypedDict, total=False):
    migration_address: str | None
    """None goes back to the host that its URI names. Migrations that are running keep their route."""
    allows_unprotected: bool
    """Whether it takes ports that it cannot filter or separate. Those that it has stay either way."""
    node: str | None
    """The name or UUID of the bare-metal node whose BMC controls it. None frees the one that it has."""


class RealHosts(Conflict):
    """A simulated host was to be added beside them."""


def add_hosts(
    caller: Caller, cell: str, new_hosts: Sequence[store.NewHost], *, beside_real: bool = True
) -> list[Host]:
    """Safe to repeat. A host that is there already must be described as it was.

    Unless `beside_real`, it is refused in a cloud that has a real host, or may have.
    """
    caller.require(policies.ADD)
    for new in new_hosts:
        _check(new)
    if cell == CELL0:
        raise BadRequest(f"{CELL0} holds the servers that no host took, and can have no hosts.")
    with using_cell(cell):
        Host.objects.exists()  # A cell that is down refuses here, before anything is written.
    if not beside_real and (sign := _sign_of_real_hosts()):
        raise RealHosts(
            f"{sign} A simulated host would take servers and run none of them. "
            "Give --libvirt URI to add a real host, or --simulated if you do mean a simulated one."
        )
    _refuse_twins(cell, new_hosts)
    return store.add(cell, new_hosts)


def add_again(caller: Caller, mapping: HostMapping) -> None:
    """Give a host its row, which a restore of its cell has lost."""
    told = dict(mapping.description or {})
    uri = secrets.decrypt(sealed) if (sealed := told.pop("sealed_uri")) else ""
    add_hosts(caller, mapping.cell, [store.NewHost(mapping.name, uri=uri, **told)])


def set_status(
    caller: Caller,
    mapping: HostMapping,
    *,
    disabled: bool | None = None,
    reason: str | None = None,
    forced_down: bool | None = None,
) -> Host:
    caller.require(policies.UPDATE_SERVICE)
    return store.set_status(mapping, disabled=disabled, reason=reason, forced_down=forced_down)


def change_host(caller: Caller, name: str, changes: HostChanges) -> Host:
    caller.require(policies.CHANGE)
    host = named(name)
    if (address := changes.get("migration_address")) is not None:
        _check_migration_address(address)
    if changes.get("allows_unprotected"):
        _require_real(host.driver)
    if "node" in changes:
        _link(host, changes["node"])
    if "migration_address" in changes:
        migration_addresses.put(host, address)
    if "allows_unprotected" in changes:
        store.allow_unprotected(host, changes["allows_unprotected"])
    return host


def remove_host(caller: Caller, mapping: HostMapping) -> None:
    caller.require(policies.DELETE_SERVICE)
    store.remove(mapping)


def _link(host: Host, node: str | None) -> None:
    members.require_final(protection.SINCE_RELEASE, "Linking a host to its BMC")
    if host.state is HostState.FENCING:
        raise Conflict(f"Host {host.name} is being fenced. Try again when that has ended.")
    if node is None:
        bmcs.unlink(host)
        return
    if not (0 < len(node) <= 255 and node.isprintable()):
        raise InvalidField("node", "Give the name or the UUID of a bare-metal node.")
    with lane(f"bmc of {host.name}", lambda: Unavailable("The host's BMC is slow. Try again later.")):
        bmcs.link(host, node)
        bmc_checks.check_now(host)
    recoveries.wake(host.cell, host.name)


def _sign_of_real_hosts() -> str | None:
    """A down cell's hosts are known by their mappings, unless an older release made those."""
    real = drivers.having(Capability.RUNS_GUESTS)
    gathered = scatter(cells_with_hosts(), lambda _: Host.objects.filter(driver__in=real).first())
    mapped = HostMapping.objects.filter(description__driver__in=real).first()
    for host in (*gathered.answers.values(), mapped):
        if host:
            return f"This cloud has a real host, {host.name}."
    if unknown := HostMapping.objects.filter(cell__in=gathered.failures, description__isnull=True).first():
        return f"Cell {unknown.cell} is down, and may have real hosts."
    return None


def _check(new: store.NewHost) -> None:
    if not _NAME.fullmatch(new.name):
        raise InvalidField("name", "Use up to 200 letters, digits, dots, hyphens and underscores.")
    for name in ("vcpus", "memory_mb", "disk_gb"):
        if not 1 <= getattr(new, name) <= INT32:
            raise InvalidField(name, f"It must be from 1 to {INT32}.")
    if new.migration_address is not None:
        _check_migration_address(new.migration_address)
    if new.allows_unprotected:
        _require_real(new.driver)
    if new.storage_id is not None:
        members.require_final(protection.SINCE_RELEASE, "Shared storage")
        if not (_NAME.fullmatch(new.storage_id) and len(new.storage_id) <= 64):
            raise InvalidField(
                "shared_storage", "Use up to 64 letters, digits, dots, hyphens and underscores."
            )


def _require_real(driver: str) -> None:
    if driver not in drivers.having(Capability.RUNS_GUESTS):
        raise BadRequest(
            "A simulated host takes any port already. Only a real one can allow unprotected ones."
        )


def _check_migration_address(address: str) -> None:
    members.require_final(_MIGRATION_ADDRESSES_SINCE, "An address for migration")
    try:
        ip = ipaddress.ip_address(address)
        usable = not (ip.is_loopback or ip.is_unspecified or ip.is_multicast or "%" in address)
    except ValueError:
        usable = bool(_DNS_NAME.fullmatch(address)) and address.lower() != "localhost"
    if not usable:
        raise InvalidField(
            "migration_address", "Give an IP address or a name that the other hosts can reach, with no port."
        )


def _refuse_twins(cell: str, new_hosts: Sequence[store.NewHost]) -> None:
    """One machine under two names would be promised to twice as many servers as it can hold."""
    if real := [new for new in new_hosts if new.uri]:
        names = {host.uri: host.name for host in Host.objects.using(cell).exclude(sealed_uri="")}
        for new in real:
            if (name := names.setdefault(new.uri, new.name)) != new.name:
                raise Conflict(f"Host {name} has that URI already. Each host needs one of its own.")
