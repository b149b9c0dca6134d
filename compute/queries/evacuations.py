"""What evacuating servers would cost them."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from cloudsite.core.policy import Caller
from compute import states
from compute.models import Host, Server
from compute.policies import hosts as policies
from compute.store import protection
from compute.workflows.rebuilding import has_own_disks, runs_after_evacuation


class Evacuee(NamedTuple):
    server_id: UUID
    name: str
    keeps_disks: bool
    """If not, its root disk is made anew from its image, or its other local disks may be."""
    boots_from_volume: bool
    will_run: bool
    is_protected: bool
    obstacle: str
    """Why it cannot be evacuated now, if it cannot."""


def plan(caller: Caller, host: Host, only: Collection[str] | None = None) -> list[Evacuee]:
    """For the host's servers, by name."""
    caller.require(policies.SERVERS)
    rows = Server.objects.using(host.cell).filter(host=host.name).exclude(state=states.State.DELETED)
    rows = rows if only is None else rows.filter(uuid__in=only)
    is_shared = bool(protection.sharing_with(host))

    def describe(server: Server) -> Evacuee:
        on_volume = server.boots_from_volume
        return Evacuee(
            server.uuid,
            server.name,
            keeps_disks=not server.size.ephemeral_gb if on_volume else is_shared and has_own_disks(server),
            boots_from_volume=on_volume,
            will_run=runs_after_evacuation(server),
            is_protected=protection.is_protected(server, on_shared_storage=is_shared),
            obstacle=""
            if states.EVACUATE.allowed(server.state, server.task)
            else f"It is {server.task or server.state}.",
        )

    return list(map(describe, rows.defer("user_data", "files").order_by("name", "uuid")))
