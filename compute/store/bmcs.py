"""A host's BMC, which is a bare-metal node. The apps are siblings, so each call is an operation there.

The node's row says which host it is, and decides. The host's row keeps a copy, with its last check.
"""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils import timezone

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation, State
from compute.models import Host, HostMapping
from compute.store.drivers import is_real

FENCE = "baremetal.fence_host"
POWER_ON = "baremetal.power_host_on"
READ = "baremetal.read_host_bmcs"

_LINK, _UNLINK = "baremetal.link_host", "baremetal.unlink_hosts"
_UNCHECKED = dict.fromkeys(("bmc_problem", "bmc_is_wrong", "bmc_checked_at"))
_IF_THE_CALLER_DIES = 60
"""The delay of work that its caller runs at once."""


def link(host: Host, node: str) -> None:
    HostMapping.objects.filter(uuid=host.uuid).update(has_node=True)
    data = {"name": host.name, "node": node, "is_real": is_real(host)}
    linked = run(_LINK, host.uuid, data)
    write(host, node_uuid=linked["node"], node_name=linked["node_name"], **_UNCHECKED)


def unlink(host: Host) -> None:
    write(host, node_uuid=None, node_name=None, **_UNCHECKED)
    run(_UNLINK, host.uuid, {"hosts": [str(host.uuid)]})


def unlink_removed(mappings: Collection[HostMapping]) -> None:
    """In the transaction that removes them."""
    if hosts := [str(each.uuid) for each in mappings if each.has_node]:
        operations.start(_UNLINK, hosts[0], database=CONTROL, data={"hosts": hosts})


def begin_switching(kind: str, host: Host, *, until: float) -> int:
    """Returns the id of the operation, which is done only when the BMC has read that power."""
    data = {"machine": _machine(host), "until": until}
    key, lane = f"{kind} {host.uuid}", f"bmc of {host.name}"
    return operations.start(kind, host.uuid, database=CONTROL, data=data, key=key, lane=lane).pk


def begin_reading(hosts: Collection[Host], *, now: bool = False) -> Operation:
    """With `now` it has ended, unless a database is down."""
    data = {"hosts": {str(host.uuid): _machine(host) for host in hosts}}
    cell, delay = next(iter(hosts)).cell, _IF_THE_CALLER_DIES if now else 0
    operation = operations.start(READ, cell, database=CONTROL, data=data, lane="bmc checks", delay=delay)
    if now:
        operations.run_now(operation)
    return operation


def outcome(kind: str, subject: object, operation_id: int) -> Operation | None:
    """The operation, or None while it is open. One that a restore of its database has lost has failed."""
    found = Operation.objects.using(CONTROL).filter(pk=operation_id, kind=kind, subject=str(subject)).first()
    if found is None:
        return Operation(state=State.FAILED, error="The control database has lost the request to its BMC.")
    return found if found.finished_at else None


def stop_switching(kind: str, host: Host) -> bool:
    """Cancel any such work, and say whether it has all ended."""
    which = {"kind": kind, "subject": str(host.uuid)}
    operations.request_cancel(CONTROL, cancel_requested=False, **which)
    return not operations.unfinished(CONTROL, **which).exists()


def record_checks(cell: str, found: Mapping[Host, Mapping[str, object]]) -> None:
    """Each host's new columns, unless it has been given another node meanwhile. Most have none."""
    rows = Host.objects.using(cell)
    for host, columns in found.items():
        if any(getattr(host, name) != value for name, value in columns.items()):
            rows.filter(pk=host.pk, node_uuid=host.node_uuid).update(**columns)
    checked = rows.filter(
        pk__in=[host.pk for host in found], node_uuid__in=[host.node_uuid for host in found]
    )
    checked.update(bmc_checked_at=timezone.now())


def write(host: Host, **columns: object) -> None:
    Host.objects.using(host.cell).filter(pk=host.pk).update(**columns)
    host.refresh_from_db()


def run(kind: str, subject: object, data: Mapping[str, Any]) -> dict[str, Any]:
    operation = operations.start(kind, subject, database=CONTROL, data=data, delay=_IF_THE_CALLER_DIES)
    operations.run_now(operation)
    if operation.state != State.DONE:
        raise Conflict(operation.error)
    return dict(operation.data)


def _machine(host: Host) -> str | None:
    return str(host.machine_uuid) if host.machine_uuid else None
