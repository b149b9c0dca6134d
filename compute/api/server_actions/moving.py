"""Move a server to another host: resize, cold and live migration, and unshelving."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, Version
from cloudsite.core.http.actions import optional
from cloudsite.core.http.parameters import BOOLEAN, NAME, as_boolean, nullable
from cloudsite.core.http.schemas import Definition, object_of
from compute import versions
from compute.actions import live_migrations, resizing, shelving
from compute.api import server_orders as orders
from compute.api.parameters import HOST_NAME
from compute.api.server_actions.registry import server_action
from compute.policies import server_actions as policies
from compute.policies.migrations import MIGRATE_LIVE

_DISK_CONFIG = "OS-DCF:diskConfig"
_RESIZE = {"flavorRef": orders.FLAVOR_REFERENCE, _DISK_CONFIG: orders.ACCESS_AND_DISK[_DISK_CONFIG]}


def _migrate(version: Version) -> Definition:
    return optional({"host": nullable(HOST_NAME)} if version >= versions.COLD_MIGRATE_TO_HOST else {})


@server_action("resize", object_of(_RESIZE, "flavorRef"), policy=policies.RESIZE, deferred=True)
def resize(request: ApiRequest, server_id: str, arguments: Any) -> None:
    flavor_id, edits = orders.flavor_id(arguments["flavorRef"]), orders.edits_from(arguments)
    resizing.resize(request.caller, server_id, flavor_id, auto_disk_config=edits.get("auto_disk_config"))


@server_action("migrate", _migrate, policy=(policies.MIGRATE, policies.MIGRATE_TO_HOST), deferred=True)
def migrate(request: ApiRequest, server_id: str, arguments: Any) -> None:
    resizing.migrate(request.caller, server_id, (arguments or {}).get("host"))


@server_action("confirmResize", policy=policies.CONFIRM_RESIZE)
def confirm(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    resizing.confirm(request.caller, server_id)
    return Response(status=204)


def _migrate_live(version: Version) -> Definition:
    properties: dict[str, Any] = {"host": nullable(HOST_NAME)}
    if version >= versions.AUTO_BLOCK_MIGRATION:
        properties["block_migration"] = {"anyOf": [BOOLEAN, {"enum": ["auto"]}]}
    else:
        properties |= {"block_migration": BOOLEAN, "disk_over_commit": BOOLEAN}
    required = list(properties)
    if versions.FORCE_LIVE_MIGRATE <= version < versions.NO_FORCED_MOVES:
        properties["force"] = BOOLEAN
    return object_of(properties, *required)


@server_action("os-migrateLive", _migrate_live, policy=MIGRATE_LIVE)
def migrate_live(request: ApiRequest, server_id: str, arguments: Any) -> None:
    """The hosts decide whether disks are copied, and placement whether they fit."""
    version, host = request.microversion, arguments["host"]
    forced = bool(host) and (version < versions.FORCE_LIVE_MIGRATE or as_boolean(arguments.get("force")))
    check_first = version < versions.ASYNC_LIVE_MIGRATION_CHECKS
    live_migrations.migrate(request.caller, server_id, host, forced=forced, check_first=check_first)


def _unshelve(version: Version) -> Definition:
    if version >= versions.UNSHELVE_TO_HOST:
        return optional({"availability_zone": nullable(NAME), "host": HOST_NAME})
    return optional({"availability_zone": NAME} if version >= versions.UNSHELVE_TO_ZONE else {})


@server_action("unshelve", _unshelve, policy=(policies.UNSHELVE, policies.UNSHELVE_TO_HOST), deferred=True)
def unshelve(request: ApiRequest, server_id: str, arguments: Any) -> None:
    given = arguments or {}
    pin = shelving.Pin(given["availability_zone"]) if "availability_zone" in given else None
    shelving.unshelve(request.caller, server_id, pin=pin, host=given.get("host"))
