"""Create a database's tables, and tell whether it has them all."""

import math
from pathlib import Path

from django.db import connections
from django.db.migrations.executor import MigrationExecutor

from cloudsite.core.db.deadlines import patience
from cloudsite.core.db.router import CONTROL
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE


def is_current(alias: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate(alias: str) -> None:
    """Apply every migration to a database that is not serving yet. A new cloud starts finalised."""
    connection = connections[alias]
    if file := connection.settings_dict.get("FILE"):
        Path(file).touch(mode=0o600)
    executor = MigrationExecutor(connection)  # Connects, within the usual deadline.
    with patience(math.inf):
        executor.migrate(executor.loader.graph.leaf_nodes())
    if alias == CONTROL:
        CloudRelease.objects.get_or_create(pk=1, defaults={"expanded": RELEASE, "finalized": RELEASE})
