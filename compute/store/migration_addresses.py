"""The address at which a host receives live migrations. Its row has it, and its mapping keeps a copy."""

from cloudsite.core.db import CONTROL, using_cell
from compute.models import Host, HostMapping
from compute.store import restore_holds
from compute.store.inventory_lock import changing_inventory

KEY = "migration_address"
"""In a mapping's description. It is left out unless it is set, since release 2 does not know it."""


def put(host: Host, address: str | None) -> None:
    with using_cell(host.cell):
        Host.objects.filter(uuid=host.uuid).update(migration_address=address)
    host.migration_address = address
    _copy(host)


def recover(cell: str, restored: str) -> None:
    """Give a restored database, the cell's or the control one, the addresses that the other has."""
    hosts = list(Host.objects.using(cell))
    told = dict(HostMapping.objects.filter(cell=cell).values_list("uuid", "description"))
    for host in hosts:
        if not (description := told.get(host.uuid)) or description.get(KEY) == host.migration_address:
            continue
        if restored == CONTROL:
            _copy(host)
        elif not restore_holds.is_on(CONTROL):
            put(host, description.get(KEY))


def described(host: Host) -> dict[str, str]:
    return {KEY: host.migration_address} if host.migration_address else {}


def _copy(host: Host) -> None:
    with changing_inventory():
        mapping = HostMapping.objects.filter(uuid=host.uuid)
        if told := mapping.values_list("description", flat=True).first():
            told.pop(KEY, None)
            mapping.update(description=told | described(host))
