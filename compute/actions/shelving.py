"""Put a server away, so that it takes no room on a host, and bring it back."""

from contextlib import nullcontext
from dataclasses import dataclass

from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from compute import states
from compute.actions.lifecycle import changing, ready_for, require_host_up, require_unchanged
from compute.actions.snapshots import image_for, require_image
from compute.models import Server
from compute.policies import server_actions as policies
from compute.states import State
from compute.store import stale_guests, zones
from compute.workflows.destinations import require_host_in
from compute.workflows.server import begin
from compute.workflows.shelving import Offload, Shelve, Unshelve

OFFLOAD_AT_ONCE = Option(
    "shelve_offloads", True, "Whether a shelved server leaves its host at once, or waits for an admin."
)
IMAGE_SUFFIX = "-shelved"
_NEEDS_IMAGE = "This needs the image that the server was shelved to."
_SINCE_RELEASE = 2
"""An older one could never unshelve the server, and would delete it without its image."""


@dataclass(frozen=True, slots=True)
class Pin:
    """A new zone for a server to stay in; None to let it be in any."""

    zone: str | None


def shelve(caller: Caller, server_id: str) -> None:
    found = ready_for(caller, server_id, policies.SHELVE, states.SHELVE)
    members.require_final(_SINCE_RELEASE, "Shelving")
    stale_guests.require_known_whereabouts(found)
    name = found.name[: 255 - len(IMAGE_SUFFIX)] + IMAGE_SUFFIX
    imaging = (
        nullcontext()
        if found.boots_from_volume
        else image_for(caller, found, name, {"image_type": "snapshot"})
    )
    with (
        imaging as image_id,
        changing(caller, server_id, policies.SHELVE) as server,
    ):
        require_host_up(server)
        begin(caller, server, Shelve, {"image": image_id, "offload": OFFLOAD_AT_ONCE.value})


def offload(caller: Caller, server_id: str) -> None:
    found = ready_for(caller, server_id, policies.OFFLOAD, states.OFFLOAD)
    stale_guests.require_known_whereabouts(found)
    _require_shelf(found)
    with changing(caller, server_id, policies.OFFLOAD) as server:
        require_unchanged(server, found)
        begin(caller, server, Offload)


def unshelve(caller: Caller, server_id: str, *, pin: Pin | None = None, host: str | None = None) -> None:
    policy = policies.UNSHELVE_TO_HOST if host else policies.UNSHELVE
    found = ready_for(caller, server_id, policy, states.UNSHELVE)
    stale_guests.require_no_other_guest(found)
    zone = pin.zone if pin else found.pinned_zone
    if found.state == State.SHELVED_OFFLOADED:
        _require_shelf(found)
    elif pin or host:
        raise Conflict(
            f"Instance {found.uuid} is in vm_state {found.state}, and still on its host. "
            "A zone or a host can be named only once it is offloaded."
        )
    if pin and pin.zone:
        zones.require_zone(pin.zone)
    if host:
        require_host_in(found.cell, host)
        if zone and zones.zone_of(host) != zone:
            raise Conflict(f'Host "{host}" is not in the availability zone "{zone}".')
    with changing(caller, server_id, policy) as server:
        require_unchanged(server, found)
        begin(caller, server, Unshelve, {"zone": zone, "wanted_host": host})


def _require_shelf(server: Server) -> None:
    if not server.boots_from_volume:
        require_image(str(server.shelf_image_id), _NEEDS_IMAGE)
