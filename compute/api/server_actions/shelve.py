from typing import Any

from cloudsite.core.http import ApiRequest, Version
from cloudsite.core.http.schemas import Definition
from compute import versions
from compute.actions import shelving
from compute.api.parameters import HOST_NAME, NAME
from compute.api.server_actions.registry import optional, server_action
from compute.policies import server_actions as policies


def _unshelve(version: Version) -> Definition:
    if version >= versions.UNSHELVE_TO_HOST:
        return optional({"availability_zone": {**NAME, "type": ["string", "null"]}, "host": HOST_NAME})
    return optional({"availability_zone": NAME} if version >= versions.UNSHELVE_TO_ZONE else {})


@server_action("shelve", policy=policies.SHELVE)
def shelve(request: ApiRequest, server_id: str, arguments: Any) -> None:
    shelving.shelve(request.caller, server_id)


@server_action("shelveOffload", policy=policies.OFFLOAD)
def offload(request: ApiRequest, server_id: str, arguments: Any) -> None:
    shelving.offload(request.caller, server_id)


@server_action("unshelve", _unshelve, policy=(policies.UNSHELVE, policies.UNSHELVE_TO_HOST), deferred=True)
def unshelve(request: ApiRequest, server_id: str, arguments: Any) -> None:
    given = arguments or {}
    pin = shelving.Pin(given["availability_zone"]) if "availability_zone" in given else None
    shelving.unshelve(request.caller, server_id, pin=pin, host=given.get("host"))
