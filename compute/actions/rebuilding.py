"""Build a server afresh from an image: where it is, or away from a host that is down."""

from dataclasses import asdict
from typing import Any, TypedDict

from cloudsite.core import secrets
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.policy import Caller
from cloudsite.images import service as images
from cloudsite.volumes import service as volumes
from compute import hardware, states
from compute.actions import boot, machines
from compute.actions.editing import Edits
from compute.actions.lifecycle import changing, ready_for, require_host_up, require_unchanged
from compute.actions.snapshots import require_image
from compute.models import Host, MigrationType, Server
from compute.policies import server_actions as policies
from compute.queries import hosts
from compute.states import State
from compute.store import quotas, stale_guests
from compute.store.migrations import create_migration
from compute.store.servers import update_server
from compute.workflows.destinations import DestinationRequest, require_host_in
from compute.workflows.rebuilding import NEEDS_FENCE, Evacuate, Rebuild
from compute.workflows.server import begin, is_down


class Contents(TypedDict, total=False):
    """What a new guest is given. One that is left out is as it was for the old guest."""

    metadata: dict[str, str]
    key_name: str | None
    user_data: str | None
    files: dict[str, str]


def rebuild(
    caller: Caller,
    server_id: str,
    image_id: str,
    admin_password: str,
    edits: Edits,
    contents: Contents,
    *,
    may_reimage: bool = True,
) -> Server:
    """The server keeps its host, flavor, ports and volumes, and loses its local disks.

    With `may_reimage` it loses its root volume's data too. Without, the image must be that volume's own.
    """
    found = ready_for(caller, server_id, policies.REBUILD, states.REBUILD)
    stale_guests.require_no_other_guest(found)
    image = images.bootable(caller, image_id)
    image.require_data()
    image.check_fits(ram_mb=found.size.memory_mb, disk_gb=found.local_size.root_gb)
    traits = boot.required_traits(image)
    root = volumes.root_volume(str(found.uuid)) if found.boots_from_volume else None
    reimages = root is not None and _needs_reimage(root, image, allowed=may_reimage)
    built = machines.plan(found.size, root.image_metadata if root and not reimages else image.properties)
    machines.require_traits(found, [*traits, *hardware.traits_of(built.get("machine"))])
    quotas.check_metadata(found.project_id, found.user_id, contents.get("metadata", {}))
    quotas.check_files(found.project_id, found.user_id, contents.get("files", {}))
    changes: dict[str, object] = {**edits, **contents, "password": ""}
    if "key_name" in contents:
        keypair = boot.usable_keypair(caller, contents["key_name"])
        changes["public_key"] = keypair and keypair.public_key
    data: dict[str, Any] = {"admin_password": secrets.encrypt(admin_password), "image_traits": traits}
    if not found.boots_from_volume:
        changes["image_id"] = image.id
    if reimages:
        data |= {"new_image": image.id, "built": built}
    else:
        changes.update(built)
    with changing(caller, server_id, policies.REBUILD) as server:
        require_unchanged(server, found)
        require_host_up(server)
        begin(caller, server, Rebuild, data | {"run": server.state != State.STOPPED})
        update_server(server, **changes)
    return server


def evacuate(
    caller: Caller,
    server_id: str,
    *,
    host: str | None = None,
    forced: bool = False,
    admin_password: str | None = None,
    leave_stopped: bool = True,
) -> None:
    """The local disks are out of reach, so the server starts again from its image, or its root volume."""
    found = ready_for(caller, server_id, policies.EVACUATE, states.EVACUATE)
    if host:
        hosts.mapping_named(host)  # For the 404 that clients expect here.
        require_host_in(found.cell, host)
    if host == found.host:
        raise BadRequest("The target host can't be the same one.")
    if not is_down(found.cell, found.host):
        raise BadRequest(
            f"Compute service of {found.host} is still in use. Migrate the server, or force the host down."
        )
    if volumes.has_volumes(str(found.uuid)) and not _is_forced_down(found):
        raise Conflict(NEEDS_FENCE)
    stale_guests.require_no_other_guest(found)
    if not found.boots_from_volume:
        require_image(found.image_id, "An evacuation needs the server's image.")
    with changing(caller, server_id, policies.EVACUATE) as server:
        require_unchanged(server, found)
        meant_to_run = (
            server.state in (State.ACTIVE, State.RESCUED, State.ERROR) and server.task not in states.HALTING
        )
        data = {
            "migration": create_migration(caller, server, MigrationType.EVACUATION).pk,
            "wish": asdict(DestinationRequest(host, forced=forced)),
            "admin_password": admin_password and secrets.encrypt(admin_password),
            "run": meant_to_run and not leave_stopped,
        }
        begin(caller, server, Evacuate, data, lane="")  # The dead host's lane may be full of work that hangs.


def _is_forced_down(server: Server) -> bool:
    return Host.objects.using(server.cell).filter(name=str(server.host), forced_down=True).exists()


def _needs_reimage(root: volumes.Volume, image: images.BootImage, *, allowed: bool) -> bool:
    if not allowed:
        if root.image_metadata.get("image_id") == image.id:
            return False
        raise BadRequest(
            "Unable to rebuild with a different image for a volume-backed server before microversion 2.93."
        )
    if root.read_only:
        raise Conflict(f"Volume {root.id} is read-only, so a rebuild cannot replace its data.")
    volumes.require_fit(image, root.size)
    if not volumes.can_reimage(root):
        raise Conflict(f"Volume {root.id} is being copied or extended. Rebuild when that has ended.")
    return True
