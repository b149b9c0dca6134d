"""Resize or cold-migrate a server, and confirm or revert either."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.volumes import service as volumes
from compute import states
from compute.actions import boot, deletion, machines, snapshots
from compute.actions.lifecycle import changing, ready_for, require_host_up, require_unchanged
from compute.models import EmbeddedFlavor, Server
from compute.policies import server_actions as policies
from compute.store import quotas
from compute.store.servers import update_server
from compute.workflows import destinations, resizing

_DISKS = ("root_gb", "ephemeral_gb")
_SINCE_RELEASE = 2
"""An older one would delete a server that awaits confirming, and leave the claim on its source."""


def resize(caller: Caller, server_id: str, flavor_id: str, *, auto_disk_config: bool | None = None) -> None:
    found = ready_for(caller, server_id, policies.RESIZE, states.RESIZE)
    members.require_final(_SINCE_RELEASE, "Resizing")
    old, new = found.size, boot.usable_flavor(caller, flavor_id)
    if found.boots_from_volume:
        boot.require_memory(volumes.root_volume(str(found.uuid)).image_metadata, new)
    else:
        boot.require_sized_disk(caller, new)
    if new.flavorid == old.flavorid:
        raise BadRequest("When resizing, instances must change flavor!")
    machine = machines.plan_resize(found, new)
    with transaction(CONTROL):  # For a prompt refusal. The workflow checks again as it takes the quota.
        quotas.check(found.project_id, found.user_id, **resizing.growth(old, new))
    if _has_larger_disk(found, than=new):
        raise BadRequest(f"Flavor {new.name} has a smaller disk than the server, and a disk cannot shrink.")
    if image := snapshots.base_image(found):
        image.check_fits(ram_mb=new.memory_mb, disk_gb=new.root_gb)
    requests = [destinations.DestinationRequest(), destinations.DestinationRequest(may_stay=True)]
    destinations.choose(found.uuid, str(found.host), requests[-1], new, machine=machine)
    with changing(caller, server_id, policies.RESIZE) as server:
        require_unchanged(server, found)
        require_host_up(server)
        resizing.begin_migrating(caller, server, *requests, resize_to=new, machine=machine)
        if auto_disk_config is not None:
            update_server(server, auto_disk_config=auto_disk_config)
    deletion.reclaim_over_quota(found.project_id, found.user_id)


def migrate(caller: Caller, server_id: str, host: str | None = None) -> None:
    policy = policies.MIGRATE_TO_HOST if host else policies.MIGRATE
    found = ready_for(caller, server_id, policy, states.COLD_MIGRATE)
    members.require_final(_SINCE_RELEASE, "Cold migration")
    if host == found.host:
        raise BadRequest("Cannot migrate to the host where the server exists.")
    if host:
        destinations.require_host_in(found.cell, host)
    wanted = destinations.DestinationRequest(host)
    destinations.choose(found.uuid, str(found.host), wanted)
    with changing(caller, server_id, policy) as server:
        require_unchanged(server, found)
        require_host_up(server)
        resizing.begin_migrating(caller, server, wanted)


def confirm(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.CONFIRM_RESIZE) as server:
        resizing.begin_confirming(caller, server)


def revert(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.REVERT_RESIZE) as server:
        migration = resizing.unconfirmed(server, states.REVERT_RESIZE)
        old = EmbeddedFlavor(**migration.old_flavor)
        if migration.source == server.host and _has_larger_disk(server, than=old):
            raise Conflict("The server's disk was grown in place, and cannot shrink. Confirm the resize.")
        resizing.begin_reverting(caller, server)


def _has_larger_disk(server: Server, *, than: EmbeddedFlavor) -> bool:
    return any(getattr(server.local_size, disk) > getattr(than, disk) for disk in _DISKS)
