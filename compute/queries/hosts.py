"""Find hosts, and tell whether they are up. The callers of these authorise."""

from collections.abc import Collection
from datetime import datetime

from cloudsite.core.db import CELL0, cells, using_cell
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from compute.models import Host, HostMapping, Server
from compute.policies import hosts as policies
from compute.store.drivers import is_real


def is_up(host: Host) -> bool:
    """It answers its checks, and a live worker is there to make them and to act on it."""
    return not host.is_down and bool(members.current().workers(host.cell))


def network_of(host: Host) -> str:
    """What it plugs its guests into."""
    if host.chassis:
        return "ovn"
    return "bridges" if is_real(host) else "simulated"


def last_seen(host: Host) -> datetime:
    """Checks write only changes, so a host that answers was last seen when its cell was."""
    if host.unreachable_since:
        return host.unreachable_since
    return max(filter(None, (host.created_at, host.updated_at, cells.find(host.cell).last_contact)))


def cells_with_hosts() -> list[str]:
    return [name for name in cells.names() if name != CELL0]


def cells_to_ask(cell: str | None) -> list[str]:
    """All that have hosts, or the one that a filter names."""
    only = cell and cells.find(cell).name
    return [name for name in cells_with_hosts() if name == (only or name)]


def mapping_named(name: str) -> HostMapping:
    mapping = HostMapping.objects.filter(name=name).first()
    if mapping is None:
        raise NotFound(f"Compute host {name[:255]} could not be found.")
    return mapping


def named(name: str) -> Host:
    return load(mapping_named(name))


def show(caller: Caller, name: str) -> Host:
    caller.require(policies.SHOW)
    return named(name)


def load(mapping: HostMapping) -> Host:
    with using_cell(mapping.cell):
        host = Host.objects.filter(uuid=mapping.uuid).first()
    if host is None:
        raise NotFound(f"Host {mapping.name} is not in cell {mapping.cell}. Add it again, or remove it.")
    return host


def names_in(cell_names: Collection[str]) -> list[str]:
    """From the control database alone, so it answers for a down cell."""
    rows = HostMapping.objects.filter(cell__in=cell_names).order_by("pk")
    return list(rows.values_list("name", flat=True))


def mappings(cell: str | None = None) -> list[HostMapping]:
    """Of every cell or of one, by cell and then by age."""
    rows = HostMapping.objects.order_by("cell", "pk")
    return list(rows.filter(cell=cells.find(cell).name) if cell else rows)


def in_cell(cell: str) -> list[Host]:
    return list(Host.objects.using(cell))


def servers_on(host: Host) -> dict[str, str]:
    """Their names, by id."""
    rows = Server.objects.using(host.cell).filter(host=host.name, deleted_at=None).order_by("created_at")
    return {str(uuid): name for uuid, name in rows.values_list("uuid", "name")}
