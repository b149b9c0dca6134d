"""Look up and authorise the volumes that a boot asks for, and snapshot those that a server has."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.images.service import BootImage
from cloudsite.volumes import policies
from cloudsite.volumes.actions import orders
from cloudsite.volumes.actions.orders import Order
from cloudsite.volumes.models import Attachment, Snapshot, Volume
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.store import attachments, backends, rows, snapshots, volumes
from cloudsite.volumes.store.attachments import Use
from cloudsite.volumes.store.servers import BootPlan
from cloudsite.volumes.store.volumes import NewVolume


@dataclass(frozen=True, slots=True)
class Wanted:
    """One volume of a boot."""

    volume: str | Order
    """The id of one that exists, or what to make a new one of."""
    use: Use
    least_size: int = 0
    """GiB that the boot expects of one that exists."""


def plan_boot(caller: Caller, wanted: Sequence[Wanted], local_devices: Collection[str]) -> BootPlan:
    """It only reads. Each new volume has its back end, for the scheduler to find a host that reaches."""
    if not wanted:
        return BootPlan()
    members.require_final(orders.SINCE_RELEASE, "Block storage")
    if len(wanted) > attachments.MOST.value:
        raise _invalid(f"a server can have at most {attachments.MOST.value} volumes.")
    try:
        planned = [(_plan(caller, each), each.use) for each in wanted]
    except NotFound as missing:
        raise _invalid(missing.message) from None
    except backends.NoBackend as refusal:
        raise BadRequest(f"A volume of the server cannot be created. {refusal}") from None
    existing = [volume.pk for volume, _ in planned if isinstance(volume, Volume)]
    if len(set(existing)) < len(existing):
        raise _invalid("it names one volume twice.")
    return BootPlan(planned, local_devices)


def root_image_metadata(plan: BootPlan) -> Mapping[str, str]:
    """Of the image that the root volume's data came from."""
    (root,) = (_origin(volume) for volume, use in plan.volumes if use.is_root)
    assert root, "`plan_boot` refuses a blank one."
    return volumes.image_metadata(root) if isinstance(root, BootImage) else root.image_metadata


def snapshot_all(caller: Caller, server: str, name: str) -> list[tuple[Attachment, Snapshot]]:
    """Begin a snapshot of each of the server's volumes, or of none."""
    held = list(attachments.of_server(server).select_related("volume").order_by("volume_id"))
    for each in held:
        caller.require(policies.CREATE_SNAPSHOT, project_id=each.volume.project_id)
    with transaction(CONTROL):
        taken = [
            (each, snapshots.create(each.volume, caller.user_id, force=True, name=name)) for each in held
        ]
    return sorted(taken, key=lambda pair: (len(str(pair[0].device)), pair[0].device))


def _plan(caller: Caller, wanted: Wanted) -> Volume | NewVolume:
    volume: Volume | NewVolume
    if isinstance(wanted.volume, Order):
        new = orders.resolve(caller, wanted.volume)
        volume = replace(new, backend=volumes.backend_for(new))
    else:
        volume = lookups.get_volume(caller, wanted.volume, policies.ATTACH)
        rows.require_status(volume, "attach")
        if wanted.least_size > volume.size:
            raise _invalid(f"volume {volume.id} has {volume.size} GiB, and a boot does not extend it.")
    origin = _origin(volume)
    if wanted.use.is_root and not (isinstance(origin, BootImage) or (origin and origin.bootable)):
        raise BadRequest(f"Block Device {origin.id if origin else 'with boot_index 0'} is not bootable.")
    return volume


def _origin(volume: Volume | NewVolume) -> BootImage | Snapshot | Volume | None:
    return volume.source if isinstance(volume, NewVolume) else volume


def _invalid(reason: str) -> BadRequest:
    return BadRequest(f"Block Device Mapping is Invalid: {reason}")
