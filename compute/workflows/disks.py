"""Where a server's disks are known to be. Ask just before destroying a copy: silence is never a yes."""

from uuid import UUID

from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from compute.drivers import DriverError
from compute.models import Host, Server
from compute.store.drivers import driver_for


def are_on(host: Host | None, server: UUID) -> bool:
    if host is None or host.is_down:
        return False
    try:
        guest = driver_for(host).observe(server)
    except DriverError:
        return False
    return guest is not None and guest.is_whole


def are_shelved(server: Server) -> bool:
    """Whether its root disk is safe away from its guest."""
    return server.boots_from_volume or are_in(server.shelf_image_id)


def are_in(image_id: str | None) -> bool:
    """The image that a server was shelved to is its owner's, who may delete it."""
    try:
        images.bootable(SYSTEM, str(image_id))
    except BadRequest:
        return False
    return True
