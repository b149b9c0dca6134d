"""Put a server in rescue mode, and take it out."""

from dataclasses import replace

from cloudsite.core import secrets
from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.options import Option
from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.images import service as images
from cloudsite.volumes import service as volumes
from compute import hardware, states
from compute.actions import boot, machines
from compute.actions.lifecycle import changing, ready_for, require_host_up, require_unchanged
from compute.hardware.rescue import rescue_for
from compute.models import Server
from compute.policies import server_actions as policies
from compute.store import stale_guests
from compute.workflows.rescuing import Rescuing, Unrescuing, dump
from compute.workflows.server import begin

LARGEST_DISK = Option(
    "rescue_disk_gb",
    20,
    "GiB of disk that a rescue image may need, if that is more than its server's flavor has.",
)
_SINCE_RELEASE = 3
"""An older one does not know the state, and could not end it."""


def rescue(
    caller: Caller,
    server_id: str,
    image_id: str | None,
    admin_password: str,
    *,
    volume_backed_too: bool = True,
) -> None:
    """Without an image it boots a fresh copy of the server's own, on the server's own hardware."""
    found = ready_for(caller, server_id, policies.RESCUE, states.RESCUE)
    members.require_final(_SINCE_RELEASE, "Rescue")
    if found.boots_from_volume and not volume_backed_too:
        raise BadRequest(
            f"Instance {found.uuid} cannot be rescued: Cannot rescue a volume-backed instance "
            "before microversion 2.87."
        )
    stale_guests.require_no_other_guest(found)
    image = images.bootable(caller, image_id) if image_id else _own_image(caller, found)
    image.require_data()
    # No claim covers the rescue's disk, so its size has a bound.
    image.check_fits(ram_mb=found.size.memory_mb, disk_gb=max(found.size.root_gb, LARGEST_DISK.value))
    if not image_id or image.id == found.image_id:
        machine = hardware.load(found.machine)
    else:
        # The flavor of a server that release 2 booted was never read, and may hold what is now refused.
        specs = {} if found.machine is None else found.size.extra_specs
        machine = hardware.machine_for(found.size.vcpus, specs, image.properties)
    plan = rescue_for(image, machine)
    with_its_bus = replace(machine, disk_bus=plan.bus or machine.disk_bus)
    machines.require_traits(found, [*boot.required_traits(image), *machine.traits, *with_its_bus.traits])
    with changing(caller, server_id, policies.RESCUE) as server:
        require_unchanged(server, found)
        require_host_up(server)
        begin(
            caller,
            server,
            Rescuing,
            {"rescue": dump(plan), "admin_password": secrets.encrypt(admin_password)},
        )


def unrescue(caller: Caller, server_id: str) -> None:
    stale_guests.require_no_other_guest(ready_for(caller, server_id, policies.UNRESCUE, states.UNRESCUE))
    with changing(caller, server_id, policies.UNRESCUE) as server:
        require_host_up(server)
        begin(caller, server, Unrescuing)


def _own_image(caller: Caller, server: Server) -> images.BootImage:
    try:
        if not server.boots_from_volume:
            return images.bootable(SYSTEM, server.image_id)
        # A volume's owner can edit this, so it gives no right to the image.
        return images.bootable(caller, volumes.root_volume(str(server.uuid)).image_metadata["image_id"])
    except (BadRequest, KeyError):
        raise BadRequest(
            f"Instance {server.uuid} has no image of its own to boot. Name one in rescue_image_ref."
        ) from None
