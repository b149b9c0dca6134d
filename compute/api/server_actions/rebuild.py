"""Make a server anew from an image, on its own host or another, and make images of it."""

from typing import Any, cast

from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, Version
from cloudsite.core.http.parameters import BOOLEAN, INTEGER, NAME, TEXT, as_boolean, as_integer, nullable
from cloudsite.core.http.schemas import UUID, Definition, object_of
from compute import versions
from compute.actions import rebuilding, snapshots
from compute.actions.boot import new_password
from compute.api import server_orders as orders
from compute.api.parameters import HOST_NAME
from compute.api.server_actions.registry import server_action
from compute.api.server_bodies import Presenter
from compute.policies import server_actions as policies
from compute.queries import servers

_IMAGE = {"name": NAME, "metadata": orders.METADATA}
_BACKUP = object_of({**_IMAGE, "backup_type": TEXT, "rotation": INTEGER}, "name", "backup_type", "rotation")


def _rebuild(version: Version) -> Definition:
    properties = orders.editable(version) | {
        "imageRef": UUID,
        "adminPass": TEXT,
        "metadata": orders.METADATA,
        "preserve_ephemeral": BOOLEAN,
    }
    if version >= versions.REBUILD_KEYPAIR:
        properties["key_name"] = nullable(NAME)
    if version >= versions.NO_PERSONALITY:
        properties["user_data"] = nullable(orders.BASE64)
    else:
        properties["personality"] = orders.PERSONALITY
    if version >= versions.TRUSTED_CERTIFICATES:
        properties["trusted_image_certificates"] = {"type": ["array", "null"]}
    return object_of(properties, "imageRef")


def _evacuate(version: Version) -> Definition:
    properties: dict[str, Any] = {"host": HOST_NAME, "adminPass": TEXT, "imageRef": UUID}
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
    as_given = {key: arguments[key] for key in ("metadata", "key_name") if key in arguments}
    contents = cast(rebuilding.Contents, as_given)
    if "user_data" in arguments:
        contents["user_data"] = orders.user_data(arguments["user_data"])
    if "personality" in arguments:
        contents["files"] = orders.files(arguments)
    password = arguments.get("adminPass") or new_password()
    image, edits = arguments["imageRef"], orders.edits_from(arguments)
    may_reimage = request.microversion >= versions.REBUILD_VOLUME_BACKED
    server = rebuilding.rebuild(
        request.caller, server_id, image, password, edits, contents, may_reimage=may_reimage
    )
    shown = servers.show(request.caller, server_id)
    body = Presenter(request).rebuilt(shown, server.key_name, server.user_data)
    body["adminPass"] = password
    return Response({"server": body}, status=202, headers={"Location": body["links"][0]["href"]})


@server_action("evacuate", _evacuate, policy=policies.EVACUATE, deferred=True)
def evacuate(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    version, host, force = request.microversion, arguments.get("host"), as_boolean(arguments.get("force"))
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
        image_id=arguments.get("imageRef"),
        on_shared_storage=as_boolean(arguments.get("onSharedStorage")),
    )
    return Response({"adminPass": password}) if answers_password else Response(status=200)


@server_action("createImage", object_of(_IMAGE, "name"), policy=policies.SNAPSHOT)
def create_image(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    image_id = snapshots.snapshot(request.caller, server_id, arguments["name"], arguments.get("metadata", {}))
    return _accepted(request, image_id)


@server_action("createBackup", _BACKUP, policy=policies.BACKUP, deferred=True)
def create_backup(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    name, metadata = arguments["name"], arguments.get("metadata", {})
    series, keep = arguments["backup_type"], as_integer("rotation", arguments["rotation"])
    image_id = snapshots.back_up(request.caller, server_id, name, metadata, series=series, keep=keep)
    return _accepted(request, image_id)


def _accepted(request: ApiRequest, image_id: str) -> Response:
    if request.microversion >= versions.IMAGE_ID_IN_BODY:
        return Response({"image_id": image_id}, status=202)
    return Response(status=202, headers={"Location": f"{request.base_url}/image/v2/images/{image_id}"})
