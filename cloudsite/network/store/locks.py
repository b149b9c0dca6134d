"""Row locks, which keep a row from being deleted under a transaction that is about to refer to it.

Whoever makes a port locks its network and groups `for_share`; such locks do not wait for each other. Whoever
deletes one of those, or changes a network's subnets, locks it `for_update`.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import TypeVar
from uuid import UUID

from django.db import connections

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import NotFound
from cloudsite.network.errors import missing
from cloudsite.network.models import FloatingIp, Network, Port, Resource, Router, Subnet
from cloudsite.network.store import quotas

R = TypeVar("R", bound=Resource)


def for_share(model: type[Resource], ids: Collection[UUID]) -> None:
    if not ids:
        return
    connection = connections[CONTROL]
    marks = ", ".join(["%s"] * len(ids))
    locking = " ORDER BY id FOR KEY SHARE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        sql = f"SELECT id FROM {model._meta.db_table} WHERE id IN ({marks}){locking}"
        cursor.execute(sql, [each.hex for each in ids])
        found = {UUID(str(row[0])) for row in cursor.fetchall()}
    for each in ids:
        if each not in found:
            raise missing(model, each)


def for_update(row: R) -> R:
    """The row as it is now, locked against every other writer and every `for_share`."""
    current = type(row)._default_manager.select_for_update().filter(pk=row.pk).first()
    if current is None:
        raise missing(type(row), row.pk)
    return current


def network_for_update(network_id: UUID) -> Network:
    return for_update(Network(pk=network_id))


def ahead_of_action(row: R) -> R:
    """`for_update`, after the rows that an action on it locks first. Any other order could deadlock."""
    if isinstance(row, Subnet):
        (network_and_ports if row.is_autoconfigured else network_for_update)(row.network_id)
    elif isinstance(row, FloatingIp):
        quotas.hold(row.project_id)  # A move locks its new port after these, so moves take turns.
        with suppress(NotFound):  # Then it has been revised too, which its caller is about to find.
            for_share(Router, [row.router_id] if row.router_id else [])
        ports = Port.objects.filter(pk__in=[row.holder_id, row.port_id or row.holder_id])
        list(ports.select_for_update().order_by("pk").values_list("pk"))
    return for_update(row)


class _PortBusy(Exception):
    pass


def network_and_ports(network_id: UUID) -> tuple[Network, list[Port]]:
    """Lock a network and all of its ports `for_update`.

    Ports come first, but only the network's lock stops new ones. If one came in between and is in use,
    waiting for it could deadlock, so this lets go of everything and begins again.
    """
    ports = Port.objects.filter(network_id=network_id).order_by("pk")
    while True:
        with suppress(_PortBusy), transaction(CONTROL, savepoint=True):
            list(ports.select_for_update().values_list("pk"))
            network = network_for_update(network_id)
            held = list(ports.select_for_update(skip_locked=True))
            if len(held) != ports.count():
                raise _PortBusy
            return network, held
