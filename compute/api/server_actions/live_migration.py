from typing import Any

from cloudsite.core.http import ApiRequest, Version
from cloudsite.core.http.schemas import Definition, object_of
from compute import versions
from compute.actions import live_migrations
from compute.api.parameters import BOOLEAN, HOST_NAME, as_boolean
from compute.api.server_actions.registry import server_action
from compute.policies import migrations as policies


def _arguments(version: Version) -> Definition:
    properties: dict[str, Any] = {"host": {**HOST_NAME, "type": ["string", "null"]}}
    if version >= versions.AUTO_BLOCK_MIGRATION:
        properties["block_migration"] = {"anyOf": [BOOLEAN, {"enum": ["auto"]}]}
    else:
        properties |= {"block_migration": BOOLEAN, "disk_over_commit": BOOLEAN}
    required = list(properties)
    if versions.FORCE_LIVE_MIGRATE <= version < versions.NO_FORCED_MOVES:
        properties["force"] = BOOLEAN
    return object_of(properties, *required)


@server_action("os-migrateLive", _arguments, policy=policies.MIGRATE_LIVE)
def migrate_live(request: ApiRequest, server_id: str, arguments: Any) -> None:
    """The hosts decide whether disks are copied, and placement whether they fit."""
    version, host = request.microversion, arguments["host"]
    forced = version < versions.FORCE_LIVE_MIGRATE or as_boolean(arguments.get("force"))
    live_migrations.migrate(
        request.caller,
        server_id,
        host,
        forced=bool(host) and forced,
        check_first=version < versions.ASYNC_LIVE_MIGRATION_CHECKS,
    )
