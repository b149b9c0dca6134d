from typing import Any

from cloudsite.core.http import ApiRequest, Response
from cloudsite.core.http.schemas import object_of
from compute import versions
from compute.actions import snapshots
from compute.api.parameters import INTEGER, NAME, as_integer
from compute.api.server_actions.registry import server_action
from compute.api.server_orders import METADATA
from compute.policies import server_actions as policies

_IMAGE = {"name": NAME, "metadata": METADATA}
_BACKUP = {**_IMAGE, "backup_type": {"type": "string", "maxLength": 255}, "rotation": INTEGER}


@server_action("createImage", object_of(_IMAGE, "name"), policy=policies.SNAPSHOT)
def create_image(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    image_id = snapshots.snapshot(request.caller, server_id, arguments["name"], arguments.get("metadata", {}))
    return _accepted(request, image_id)


@server_action(
    "createBackup",
    object_of(_BACKUP, "name", "backup_type", "rotation"),
    policy=policies.BACKUP,
    deferred=True,
)
def create_backup(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    image_id = snapshots.back_up(
        request.caller,
        server_id,
        arguments["name"],
        arguments.get("metadata", {}),
        series=arguments["backup_type"],
        keep=as_integer("rotation", arguments["rotation"]),
    )
    return _accepted(request, image_id)


def _accepted(request: ApiRequest, image_id: str) -> Response:
    if request.microversion >= versions.IMAGE_ID_IN_BODY:
        return Response({"image_id": image_id}, status=202)
    return Response(status=202, headers={"Location": f"{request.base_url}/image/v2/images/{image_id}"})
