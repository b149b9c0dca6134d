"""Look up and authorise what a new volume is to be made of, for the API and for a boot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.images import service as images
from cloudsite.volumes import policies
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.models import Backend, Snapshot, Volume, VolumeType
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.store import backends, rows, types
from cloudsite.volumes.store.volumes import NewVolume

SINCE_RELEASE = 3


@dataclass(frozen=True, slots=True)
class Order:
    """What a user asks for. It has at most one source."""

    size: int | None = None
    """GiB. A snapshot or a source volume gives its own."""
    image_id: str | None = None
    snapshot_id: str | None = None
    source_volume_id: str | None = None
    volume_type: str | None = None
    zone: str | None = None
    name: str | None = None
    description: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)


def resolve(caller: Caller, order: Order) -> NewVolume:
    """It only reads."""
    caller.require(policies.CREATE)
    members.require_final(SINCE_RELEASE, "Block storage")
    source = _source(caller, order)
    if not (zones := set(Backend.objects.values_list("zone", flat=True))):
        raise BadRequest(
            "This cloud has no storage for volumes. An operator must add some, with `storage add`."
        )
    if order.zone is not None and order.zone not in zones:
        raise BadRequest(f"Availability zone '{order.zone}' is invalid.")
    size = order.size or (source.size if isinstance(source, Snapshot | Volume) else None)
    if size is None:
        raise BadRequest("Invalid input received: a volume needs a size, unless it is a clone.")
    if isinstance(source, images.BootImage):
        source.require_data()
        require_fit(source, size)
    volume_type = _type(caller, order, source)
    about = order.zone, order.name, order.description, order.metadata
    return NewVolume(caller.project, caller.user_id, size, volume_type, source, *about)


def require_fit(image: images.BootImage, size: int) -> None:
    if size < (needed := max(image.min_disk, -(-image.virtual_size // GIB))):
        raise BadRequest(
            f"Invalid input received: a volume of {size} GiB is too small for image {image.id}, "
            f"which needs {needed} GiB."
        )


def _source(caller: Caller, order: Order) -> images.BootImage | Snapshot | Volume | None:
    if sum(each is not None for each in (order.image_id, order.snapshot_id, order.source_volume_id)) > 1:
        raise BadRequest("Invalid input received: give only one of an image, a snapshot and a source volume.")
    if order.image_id is not None:
        caller.require(policies.CREATE_FROM_IMAGE)
        return images.bootable(caller, order.image_id)
    if order.snapshot_id is not None:
        return lookups.get_snapshot(caller, order.snapshot_id)
    return None if order.source_volume_id is None else lookups.get_volume(caller, order.source_volume_id)


def _type(caller: Caller, order: Order, source: images.BootImage | Snapshot | Volume | None) -> VolumeType:
    if not isinstance(source, Snapshot | Volume):
        return lookups.get_type(caller, order.volume_type or types.DEFAULT.value)
    backend = rows.backend_of(source)
    if order.zone not in (None, backend.zone):
        raise BadRequest(f"Invalid input received: a clone stays in its source's zone, {backend.zone}.")
    if not order.volume_type:
        return source.type if isinstance(source, Volume) else source.volume.type
    wanted = lookups.get_type(caller, order.volume_type)
    if not wanted.extra_specs.items() <= backends.capabilities(backend).items():
        raise BadRequest(
            f"Invalid volume_type provided: {wanted.name} does not match the source's back end, "
            "and Cloudsite does not move volumes between back ends."
        )
    return wanted
