from typing import Any

from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, Version
from cloudsite.core.http.schemas import Definition, object_of
from compute import versions
from compute.actions import rebuilding
from compute.actions.boot import new_password
from compute.api import server_orders as orders
from compute.api.parameters import BOOLEAN, HOST_NAME, NAME, as_boolean
from compute.api.server_actions.registry import server_action
from compute.api.server_bodies import Presenter
from compute.policies import server_actions as policies
from compute.queries import servers

_PASSWORD = {"type": "string", "maxLength": 255}


def _rebuild(version: Version) -> Definition:
    properties = orders.editable(version) | {
        "imageRef": orders.UUID_TEXT,
        "adminPass": _PASSWORD,
        "metadata": orders.METADATA,
        "preserve_ephemeral": BOOLEAN,
    }
    if version >= versions.REBUILD_KEYPAIR:
        properties["key_name"] = {**NAME, "type": ["string", "null"]}
    if version >= versions.NO_PERSONALITY:
        properties["user_data"] = {**orders.BASE64, "type": ["string", "null"]}
    else:
        properties["personality"] = orders.PERSONALITY
    if version >= versions.TRUSTED_CERTIFICATES:
        properties["trusted_image_certificates"] = {"type": ["array", "null"]}
    return object_of(properties, "imageRef")


def _evacuate(version: Version) -> Definition:
    properties: dict[str, Any] = {"host": HOST_NAME, "adminPass": _PASSWORD}
    if version < versions.EVACUATE_DETECTS_STORAGE:
        return object_of(properties | {"onSharedStorage": BOOLEAN}, "onSharedStorage")
    if versions.FORCE_EVACUATE <= version < versions.NO_FORCED_MOVES:
        properties["force"] = BOOLEAN
    return object_of(properties)


@server_action("rebuild", _rebuild, policy=policies.REBUILD, deferred=True)
def rebuild(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    orders.refuse_certificates(arguments)
    if as_boolean(arguments.get("preserve_ephemeral")):
        raise InvalidField("preserve_ephemeral", "Cloudsite's drivers replace every disk in a rebuild.")
    contents = rebuilding.Contents()
    if "metadata" in arguments:
        contents["metadata"] = arguments["metadata"]
    if "key_name" in arguments:
        contents["key_name"] = arguments["key_name"]
    if "user_data" in arguments:
        contents["user_data"] = orders.user_data(arguments["user_data"])
    if "personality" in arguments:
        contents["files"] = orders.files(arguments)
    password = arguments.get("adminPass") or new_password()
    server = rebuilding.rebuild(
        request.caller, server_id, arguments["imageRef"], password, orders.edits_from(arguments), contents
    )
    shown = servers.show(request.caller, server_id)
    body = Presenter(request).rebuilt(shown, server.key_name, server.user_data)
    body["adminPass"] = password
    return Response({"server": body}, status=202, headers={"Location": body["links"][0]["href"]})


@server_action("evacuate", _evacuate, policy=policies.EVACUATE, deferred=True)
def evacuate(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    version, host, force = request.microversion, arguments.get("host"), as_boolean(arguments.get("force"))
    if as_boolean(arguments.get("onSharedStorage")):
        raise InvalidField("onSharedStorage", "Cloudsite cannot take over a dead host's disks. Send false.")
    if force and not host:
        raise InvalidField("force", "It needs a host.")
    answers_password = version < versions.EVACUATE_DETECTS_STORAGE
    password = arguments.get("adminPass") or (new_password() if answers_password else None)
    rebuilding.evacuate(
        request.caller,
        server_id,
        host=host,
        forced=force or bool(host and version < versions.FORCE_EVACUATE),
        admin_password=password,
        leave_stopped=version >= versions.EVACUATE_TO_STOPPED,
    )
    return Response({"adminPass": password}) if answers_password else Response(status=200)
