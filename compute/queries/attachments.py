"""The volumes that a server has, with those that are on their way in or out."""

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from cloudsite.core.values import looks_like_uuid
from cloudsite.volumes import service as volumes
from compute.models import Server
from compute.policies import servers as policies
from compute.queries import servers


def of_server(caller: Caller, server_id: str) -> list[volumes.Attachment]:
    uuid = str(servers.get(caller, server_id, policies.VOLUMES).uuid)
    return volumes.attachments_of(uuid)


def get(
    caller: Caller, server_id: str, volume_id: str, policy: Policy = policies.SHOW_VOLUME
) -> volumes.Attachment:
    return attachment_of(servers.get(caller, server_id, policy), volume_id)


def attachment_of(server: Server, volume_id: str) -> volumes.Attachment:
    if looks_like_uuid(volume_id) and (found := volumes.attachment_of(str(server.uuid), volume_id)):
        return found
    raise NotFound(f"Instance {server.uuid} is not attached to volume {volume_id[:64]}.")
