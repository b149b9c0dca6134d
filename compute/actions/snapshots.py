"""Copy a server's root disk into an image. That of a server on a volume names snapshots of its volumes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, CloudError, Conflict, TooLarge
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.images import service as images
from cloudsite.volumes import service as volumes
from compute import states
from compute.actions import block_devices, machines
from compute.actions.lifecycle import changing, ready_for, require_host_up
from compute.models import Server
from compute.policies import server_actions as policies
from compute.store import quotas
from compute.store.action_log import log_action
from compute.workflows.server import begin
from compute.workflows.snapshots import Backup, Snapshot

_NOT_INHERITED = ("backup_type", "img_signature", *block_devices.PROPERTIES)
_MARKS = ("image_type", "backup_type")
"""Properties that Compute sets, for which an image always has room."""


def snapshot(caller: Caller, server_id: str, name: str, properties: Mapping[str, str]) -> str:
    """Returns the image's id. It is queued until the copy is made, and deleted if that fails."""
    found = ready_for(caller, server_id, policies.SNAPSHOT, states.SNAPSHOT, despite_lock=True)
    quotas.check_metadata(found.project_id, found.user_id, properties)
    if found.boots_from_volume:
        return _snapshot_volumes(caller, found, name, properties)
    with (
        image_for(caller, found, name, {"image_type": "snapshot", **properties}) as image_id,
        changing(caller, server_id, policies.SNAPSHOT, despite_lock=True) as server,
    ):
        require_host_up(server)
        begin(caller, server, Snapshot, {"image": image_id})
    return image_id


def back_up(
    caller: Caller, server_id: str, name: str, properties: Mapping[str, str], *, series: str, keep: int
) -> str:
    """A snapshot, after which only the last `keep` of the server's backups in this series are kept."""
    found = ready_for(caller, server_id, policies.BACKUP, states.BACKUP, despite_lock=True)
    quotas.check_metadata(found.project_id, found.user_id, properties)
    if found.boots_from_volume:
        raise BadRequest("Backup is not supported for volume-backed instances. Use createImage.")
    marks = {"image_type": "backup", "backup_type": series}
    with (
        image_for(caller, found, name, {**properties, **marks}) as image_id,
        changing(caller, server_id, policies.BACKUP, despite_lock=True) as server,
    ):
        require_host_up(server)
        begin(caller, server, Backup, {"image": image_id, "keep": keep})
    return image_id


@contextmanager
def image_for(caller: Caller, server: Server, name: str, properties: Mapping[str, str]) -> Iterator[str]:
    """An empty image in the server's project, which goes again if the block is refused."""
    base = base_image(server)
    inherited = _inherited(machines.properties_of(server, base.properties if base else {}))
    origin = {"instance_uuid": str(server.uuid), "base_image_ref": server.image_id, "user_id": caller.user_id}
    try:
        images.check_snapshot_properties(inherited, {k: v for k, v in properties.items() if k not in _MARKS})
        image_id = images.create_snapshot(
            caller,
            name,
            {**inherited, **properties, **origin},
            project_id=server.project_id,
            min_ram=base.min_ram if base else 0,
            min_disk=max(server.size.root_gb, base.min_disk if base else 0),
        )
    except TooLarge as refusal:
        raise quotas.OverQuota(refusal.message) from None
    try:
        yield image_id
    except CloudError:
        images.fail_snapshot(image_id)
        raise


def _snapshot_volumes(caller: Caller, server: Server, name: str, properties: Mapping[str, str]) -> str:
    """The image has no data, so it is active at once. It can be booted when the snapshots are whole."""
    caller.require(policies.SNAPSHOT_VOLUMES, project_id=server.project_id, user_id=server.user_id)
    root = volumes.root_volume(uuid := str(server.uuid))
    inherited = _inherited(machines.properties_of(server, volumes.image_properties(root)))
    origin = {
        "instance_uuid": uuid,
        "base_image_ref": "",
        "user_id": caller.user_id,
        "image_type": "snapshot",
    }
    try:
        images.check_snapshot_properties(inherited, properties)
        with transaction(CONTROL):
            taken = volumes.snapshot_all(caller, uuid, f"snapshot for {name}"[:255])
            everything = {**inherited, **properties, **origin, **block_devices.properties_for(taken)}
            image_id = images.create_snapshot(
                caller,
                name,
                everything,
                project_id=server.project_id,
                min_ram=block_devices.min_ram(root.image_metadata),
                min_disk=root.size,
            )
    except TooLarge as refusal:
        raise quotas.OverQuota(refusal.message) from None
    images.fill_snapshot(image_id, ())
    with changing(caller, uuid, policies.SNAPSHOT, despite_lock=True) as locked:
        log_action(caller, locked, states.SNAPSHOT.action)
    return image_id


def _inherited(properties: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in properties.items() if not key.startswith(_NOT_INHERITED)}


def base_image(server: Server) -> images.BootImage | None:
    """None if it has been deleted or deactivated since."""
    try:
        return images.bootable(SYSTEM, server.image_id)
    except BadRequest:
        return None


def require_image(image_id: str, why: str) -> None:
    try:
        images.bootable(SYSTEM, image_id)
    except BadRequest as refusal:
        raise Conflict(f"{why} {refusal.message}") from None
