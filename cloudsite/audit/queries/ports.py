"""Compare a server's ports with its guest's network cards. Nothing here reads or writes."""

from cloudsite.audit.queries.dossiers import Dossier, Look
from cloudsite.core.db import CONTROL
from compute.states import State


def in_use(dossier: Dossier, seen: Look) -> frozenset[str] | None:
    """The ports that the server really has. None if nothing knows better than the control database."""
    (row,) = dossier.rows
    copied = frozenset(dossier.copies) if CONTROL in seen.held and dossier.copies is not None else None
    if row.state == State.DELETED:
        # It came and went since the backup, and may have left its guest running.
        return copied if dossier.mapping is None and row.host in seen.silent_hosts else None
    if row.host is None and row.state != State.SHELVED_OFFLOADED:
        return None
    guest = dossier.hardware.get(str(row.host))
    return guest.port_ids if guest else copied


def missing(dossier: Dossier, seen: Look) -> set[str]:
    """Those in use that the control database does not give the server, or gives other addresses."""
    copies = dossier.copies or {}
    return {
        port
        for port in in_use(dossier, seen) or ()
        if port not in dossier.ports or dossier.ports[port] != copies.get(port, dossier.ports[port])
    }


def unused(dossier: Dossier, seen: Look) -> set[str]:
    used = in_use(dossier, seen)
    return set() if used is None else dossier.ports.keys() - used
