"""Copy a server's root disk into an image."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cloudsite.core.errors import BadRequest, CloudError, Conflict, TooLarge
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.images import service as images
from compute import states
from compute.actions.lifecycle import changing, ready_for, require_host_up
from compute.models import Server
from compute.policies import server_actions as policies
from compute.store import quotas
from compute.workflows.server import begin
from compute.workflows.snapshots import Backup, Snapshot

_NOT_INHERITED = ("backup_type", "img_signature")
_MARKS = ("image_type", "backup_type")
"""Properties that Compute sets, for which an image always has room."""


def snapshot(caller: Caller, server_id: str, name: str, properties: Mapping[str, str]) -> str:
    """Returns the image's id. It is queued until the copy is made, and deleted if that fails."""
    found = ready_for(caller, server_id, policies.SNAPSHOT, states.SNAPSHOT, despite_lock=True)
    quotas.check_metadata(found.project_id, found.user_id, properties)
    with (
        image_for(caller, found, name, {**properties, "image_type": "snapshot"}) as image_id,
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
    inherited = base.properties if base else {}
    inherited = {key: value for key, value in inherited.items() if not key.startswith(_NOT_INHERITED)}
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
