from typing import Any

from cloudsite.core.http import ApiRequest, Response, Version
from cloudsite.core.http.schemas import Definition, object_of
from compute import versions
from compute.actions import resizing
from compute.api import server_orders as orders
from compute.api.parameters import HOST_NAME
from compute.api.server_actions.registry import optional, server_action
from compute.policies import server_actions as policies

_DISK_CONFIG = "OS-DCF:diskConfig"
_RESIZE = {
    "flavorRef": {"type": ["string", "integer"], "minLength": 1, "maxLength": 1024},
    _DISK_CONFIG: orders.ACCESS_AND_DISK[_DISK_CONFIG],
}


def _migrate(version: Version) -> Definition:
    may_name_host = version >= versions.COLD_MIGRATE_TO_HOST
    return optional({"host": {**HOST_NAME, "type": ["string", "null"]}} if may_name_host else {})


@server_action("resize", object_of(_RESIZE, "flavorRef"), policy=policies.RESIZE, deferred=True)
def resize(request: ApiRequest, server_id: str, arguments: Any) -> None:
    auto = orders.edits_from(arguments).get("auto_disk_config")
    resizing.resize(
        request.caller, server_id, orders.flavor_id(arguments["flavorRef"]), auto_disk_config=auto
    )


@server_action("migrate", _migrate, policy=(policies.MIGRATE, policies.MIGRATE_TO_HOST), deferred=True)
def migrate(request: ApiRequest, server_id: str, arguments: Any) -> None:
    resizing.migrate(request.caller, server_id, (arguments or {}).get("host"))


@server_action("confirmResize", policy=policies.CONFIRM_RESIZE)
def confirm(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    resizing.confirm(request.caller, server_id)
    return Response(status=204)


@server_action("revertResize", policy=policies.REVERT_RESIZE)
def revert(request: ApiRequest, server_id: str, arguments: Any) -> None:
    resizing.revert(request.caller, server_id)
