"""Pause and resume the recovery of a cell's hosts, or of one host."""

from cloudsite.core.db import CELL0, cells
from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from compute.policies import hosts as policies
from compute.queries import hosts
from compute.store import protection
from compute.store import recoveries as store

_LONGEST_REASON = 255


def pause(
    caller: Caller, *, cell: str | None = None, host: str | None = None, reason: str | None = None
) -> None:
    """No further host is fenced, and no further server restarted. What has begun goes on."""
    caller.require(policies.PAUSE_RECOVERY)
    if len(reason or "") > _LONGEST_REASON:
        raise InvalidField("reason", f"Use up to {_LONGEST_REASON} characters.")
    members.require_final(protection.SINCE_RELEASE, "Recovery")
    store.pause(*_scope(cell, host), reason)


def resume(caller: Caller, *, cell: str | None = None, host: str | None = None) -> None:
    caller.require(policies.PAUSE_RECOVERY)
    database, name = _scope(cell, host)
    if not store.resume(database, name):
        whole = host and store.pause_of(database, name)
        hint = f" It is paused for its whole cell, {database}." if whole else ""
        raise Conflict(f"Recovery is not paused for {f'host {host}' if host else f'cell {cell}'}.{hint}")


def _scope(cell: str | None, host: str | None) -> tuple[str, str]:
    if host is not None and cell is None:
        return hosts.mapping_named(host).cell, host
    if cell is None or host is not None:
        raise BadRequest("Name either a cell or a host.")
    if cell == CELL0:
        raise BadRequest(f"{CELL0} has no hosts.")
    return cells.find(cell).name, store.WHOLE_CELL
