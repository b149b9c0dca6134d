"""Build a server afresh from an image: where it is, or away from a host that is down."""

from typing import Any, TypedDict

from cloudsite.core import secrets
from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.images import service as images
from cloudsite.volumes import service as volumes
from compute import hardware, states
from compute.actions import boot, machines
from compute.actions.editing import Edits
from compute.actions.lifecycle import changing, ready_for, require_host_up, require_unchanged
from compute.actions.snapshots import require_image
from compute.models import Host, Server
from compute.policies import server_actions as policies
from compute.queries import hosts
from compute.states import State
from compute.store import protection, quotas, stale_guests
from compute.store.servers import update_server
from compute.workflows.destinations import DestinationRequest, require_host_in
from compute.workflows.rebuilding import (
    NEEDS_FENCE,
    Needs,
    Rebuild,
    begin_evacuating,
    has_own_disks,
    runs_after_evacuation,
)
from compute.workflows.server import begin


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
    image = _fitting_image(caller, found, image_id)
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
    image_id: str | None = None,
    on_shared_storage: bool = False,
) -> None:
    """The server keeps a root volume, or a root disk on shared storage. Otherwise it starts from its image.

    Naming an image gives its local disks up. With `on_shared_storage` it is refused unless it keeps its root.
    """
    found = ready_for(caller, server_id, policies.EVACUATE, states.EVACUATE)
    if host:
        hosts.mapping_named(host)  # For the 404 that clients expect here.
        require_host_in(found.cell, host)
    if host == found.host:
        raise BadRequest("The target host can't be the same one.")
    source = Host.objects.using(found.cell).filter(name=str(found.host)).first()
    sharing = protection.sharing_with(source) if source else []
    keeps_disks = bool(sharing) and not image_id and has_own_disks(found)
    if on_shared_storage and not (keeps_disks or found.boots_from_volume):
        raise InvalidField("onSharedStorage", "The server would not keep its disks. Send false.")
    if source and not source.is_down:
        raise BadRequest(
            f"Compute service of {found.host} is still in use. Migrate the server, or force the host down."
        )
    if keeps_disks and host and host not in (each.name for each in sharing):
        raise BadRequest(
            f"Host {host} does not share the storage of the server's disks. "
            "Name a host that does, or an image to build it from."
        )
    if (keeps_disks or volumes.has_volumes(str(found.uuid))) and not (source and source.is_fenced):
        raise Conflict(NEEDS_FENCE)
    stale_guests.require_no_other_guest(found)
    if not (found.boots_from_volume or keeps_disks or image_id):
        require_image(found.image_id, "An evacuation needs the server's image, or another as `imageRef`.")
    needs = _with_image(caller, found, image_id) if image_id else Needs(keeps_disks=keeps_disks)
    with changing(caller, server_id, policies.EVACUATE) as server:
        require_unchanged(server, found)
        run = runs_after_evacuation(server) and not leave_stopped
        wish = DestinationRequest(host, forced=forced)
        begin_evacuating(caller, server, wish, needs, run=run, admin_password=admin_password)


def _with_image(caller: Caller, server: Server, image_id: str) -> Needs:
    members.require_final(protection.SINCE_RELEASE, "Evacuating with another image")
    if server.boots_from_volume:
        raise InvalidField("imageRef", "The server boots from a volume, which it keeps. It needs no image.")
    image = _fitting_image(caller, server, image_id)
    built = dict(machines.plan(server.size, image.properties))
    return Needs(image_id=image.id, image_traits=boot.required_traits(image), built=built)


def _fitting_image(caller: Caller, server: Server, image_id: str) -> images.BootImage:
    image = images.bootable(caller, image_id)
    image.require_data()
    image.check_fits(ram_mb=server.size.memory_mb, disk_gb=server.local_size.root_gb)
    return image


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
