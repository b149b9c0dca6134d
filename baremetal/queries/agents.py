"""What a BMC or an agent may read. Neither has an account: a boot's key stands in for one."""

from collections.abc import Collection
from pathlib import Path
from uuid import UUID

from baremetal.drivers.agent_image import BootIso
from baremetal.models import AgentBoot
from baremetal.store import agents
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images

NO_BOOT = "No node is waiting for this agent."


def look_up(node: UUID | None, addresses: Collection[str]) -> UUID:
    """Anyone may ask, so the answer is only the node's UUID, and only while it waits for an agent."""
    if node is None and not addresses:
        raise BadRequest("Give node_uuid, or addresses with at least one MAC address.")
    boots = [agents.of_node(node)] if node else agents.with_addresses(addresses)
    if len(boots) != 1 or boots[0] is None:
        raise NotFound(NO_BOOT)
    return boots[0].node.uuid


def boot_with(key: str) -> AgentBoot:
    if boot := agents.with_key(key):
        return boot
    raise NotFound(NO_BOOT)


def iso(key: str) -> BootIso:
    return agents.iso_of(boot_with(key))


def image(key: str) -> Path:
    """The file of the image that whoever asked for the deploy was allowed to use."""
    if (image_id := boot_with(key).image_id) is None:
        raise NotFound("This boot writes no image of the Image API.")
    return images.bootable(SYSTEM, str(image_id)).path
