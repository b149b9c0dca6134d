"""Build a server afresh from an image: where it is, or away from a host that is down."""

from dataclasses import asdict
from typing import TypedDict

from cloudsite.core import secrets
from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import Caller
from cloudsite.images import service as images
from compute import states
from compute.actions import boot
from compute.actions.editing import Edits
from compute.actions.lifecycle import changing, ready_for, require_host_up, require_unchanged
from compute.actions.snapshots import require_image
from compute.models import MigrationType, Server
from compute.policies import server_actions as policies
from compute.queries import hosts
from compute.states import State
from compute.store import quotas, stale_guests
from compute.store.migrations import create_migration
from compute.store.servers import update_server
from compute.workflows.destinations import DestinationRequest, require_host_in
from compute.workflows.rebuilding import Evacuate, Rebuild
from compute.workflows.server import begin, is_down
from placement import service as placement


class Contents(TypedDict, total=False):
    """What a new guest is given. One that is left out is as it was for the old guest."""

    metadata: dict[str, str]
    key_name: str | None
    user_data: str | None
    files: dict[str, str]


def rebuild(
    caller: Caller, server_id: str, image_id: str, admin_password: str, edits: Edits, contents: Contents
) -> Server:
    """The server keeps its host, its flavor and its ports, and loses its disks."""
    found = ready_for(caller, server_id, policies.REBUILD, states.REBUILD)
    stale_guests.require_no_other_guest(found)
    image = images.bootable(caller, image_id)
    image.check_fits(ram_mb=found.size.memory_mb, disk_gb=found.size.root_gb)
    traits = boot.required_traits(image)
    _require_traits(found, traits)
    quotas.check_metadata(found.project_id, found.user_id, contents.get("metadata", {}))
    quotas.check_files(found.project_id, found.user_id, contents.get("files", {}))
    changes: dict[str, object] = {**edits, **contents, "image_id": image.id, "password": ""}
    if "key_name" in contents:
        keypair = boot.usable_keypair(caller, contents["key_name"])
        changes["public_key"] = keypair and keypair.public_key
    data = {"admin_password": secrets.encrypt(admin_password), "image_traits": traits}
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
    """The old disks are out of reach, so the server starts again from its image."""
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
    stale_guests.require_no_other_guest(found)
    require_image(found.image_id, "An evacuation needs the server's image.")
    with changing(caller, server_id, policies.EVACUATE) as server:
        require_unchanged(server, found)
        data = {
            "migration": create_migration(caller, server, MigrationType.EVACUATION).pk,
            "wish": asdict(DestinationRequest(host, forced=forced)),
            "admin_password": admin_password and secrets.encrypt(admin_password),
            "run": not leave_stopped and server.state in (State.ACTIVE, State.ERROR),
        }
        begin(caller, server, Evacuate, data, lane="")  # The dead host's lane may be full of work that hangs.


def _require_traits(server: Server, traits: list[str]) -> None:
    if not traits:
        return
    host = hosts.mapping_named(str(server.host))
    cloud = placement.cloud()
    providers = map(cloud.provider, {str(host.uuid), *placement.holding(str(server.uuid)).allocations})
    if missing := set(traits).difference(*(each.traits for each in providers if each)):
        raise BadRequest(
            f"No valid host was found. The image needs {', '.join(sorted(missing))}, "
            "which the server's host lacks, and a rebuild does not move it."
        )
