"""Attach volumes to a server, and detach them."""

from contextlib import suppress

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, CloudError, Conflict
from cloudsite.core.fleet import members
from cloudsite.core.lanes import lane
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.policy import Caller
from cloudsite.volumes import service as volumes
from compute import scheduler, states
from compute.actions.lifecycle import changing, ready_for, require_host_up
from compute.actions.networking import HEAD_START
from compute.drivers import HostUnreachable
from compute.models import Host, Server
from compute.policies import servers as policies
from compute.queries.attachments import attachment_of
from compute.states import State
from compute.store import stale_guests, undelivered
from compute.store.holdings.volumes import local_devices
from compute.workflows.attaching import AttachVolume, DetachVolume, Unreserve
from compute.workflows.server import begin

RESERVATION_SECONDS = 30.0
"""Far longer than a request takes from reserving a volume to queueing its attach."""


def attach(
    caller: Caller, server_id: str, volume_id: str, use: volumes.Use, *, shelved_too: bool = True
) -> volumes.Attachment:
    """It is done by the time this returns, unless it has to wait its turn, or for the volume."""
    found = ready_for(caller, server_id, policies.ATTACH_VOLUME, states.ATTACH_VOLUME)
    members.require_final(volumes.SINCE_RELEASE, "Block storage")
    _require_unshelved(found, states.ATTACH_VOLUME, unless=shelved_too)
    volume, uuid = volumes.get_volume(caller, volume_id, volumes.policies.ATTACH), str(found.uuid)
    if volume.backend and volume.backend.problem:  # QEMU would stall the guest while it tried to connect.
        raise Conflict(f"Volume {volume.id} cannot be attached now, since its back end does not answer.")
    if volume.backend and (host := Host.objects.using(found.cell).filter(name=found.host).first()):
        scheduler.require_reach(host, volume.backend)
    with transaction(CONTROL):
        attachment = volumes.reserve(uuid, volume, use, local_devices(found.size))
        data = {"server": uuid, "volume": str(volume.id)}
        safeguard = operations.start(
            Unreserve, attachment.id, database=CONTROL, data=data, delay=RESERVATION_SECONDS
        )
    try:
        with changing(caller, server_id, policies.ATTACH_VOLUME) as server:
            if (server.host, server.flavor) != (found.host, found.flavor):
                raise Conflict(f"Another action on instance {uuid} came first. Try again.")
            if server.host:
                require_host_up(server)
            operation = begin(caller, server, AttachVolume, _ids(attachment), delay=HEAD_START)
    except CloudError:
        volumes.unreserve(uuid, str(volume.id), str(attachment.id))
        undelivered.mark_delivered(safeguard)
        raise
    undelivered.mark_delivered(safeguard)
    _run_here(operation)
    if operation.undoing:
        raise Conflict(f"Volume {volume.id} could not be attached. {operation.error}")
    return attachment


def detach(caller: Caller, server_id: str, volume_id: str, *, shelved_too: bool = True) -> None:
    found = ready_for(caller, server_id, policies.DETACH_VOLUME, states.DETACH_VOLUME)
    _require_unshelved(found, states.DETACH_VOLUME, unless=shelved_too)
    attachment = attachment_of(found, volume_id)
    if attachment.is_root:
        raise BadRequest("Cannot detach a root device volume")
    stale_guests.require_known_whereabouts(found)
    with changing(caller, server_id, policies.DETACH_VOLUME) as server:
        if server.host:
            require_host_up(server)
        operation = begin(caller, server, DetachVolume, _ids(attachment), delay=HEAD_START)
    _run_here(operation)


def set_delete_on_termination(caller: Caller, server_id: str, volume_id: str, delete: bool) -> None:
    found = ready_for(caller, server_id, policies.UPDATE_VOLUME, states.UPDATE_VOLUME)
    volumes.set_delete_on_termination(str(found.uuid), str(attachment_of(found, volume_id).volume_id), delete)


def _run_here(operation: Operation) -> None:
    """A host that hangs holds only a few of the API's threads. Behind those, the work is left to a worker."""
    with suppress(HostUnreachable), lane(f"host {operation.lane}", HostUnreachable):
        operations.run_now(operation)


def _ids(attachment: volumes.Attachment) -> dict[str, str]:
    return {"volume": str(attachment.volume_id), "attachment": str(attachment.id)}


def _require_unshelved(server: Server, transition: states.Transition, *, unless: bool) -> None:
    if server.state in (State.SHELVED, State.SHELVED_OFFLOADED) and not unless:
        raise Conflict(
            f"Cannot '{transition.action}' instance {server.uuid} while it is in vm_state {server.state}. "
            "That needs microversion 2.20."
        )
