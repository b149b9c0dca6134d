"""From one host in the port's own row, as release 1 stored it, to a table of bindings.

Until the conversion is certified the port's columns are the truth, since release 1 may have written them
after release 2 made the binding. Nothing else here reads or writes those columns, so `upgrade expand` sees to
it that this has ended before any process starts. From then on they go stale, and no port is pending.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import CharField, Exists, JSONField, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet.data_migrations import DataMigration
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.network.models import Port, PortBinding

SINCE_RELEASE = 2
COLUMNS = ("host", "vnic_type", "profile")


def table_is_the_truth() -> bool:
    """Never from a cache: a stale "no" would put the stale columns in place of the bindings."""
    return CloudRelease.objects.filter(converted__gte=SINCE_RELEASE).exists()


class PortBindings(DataMigration):
    name = "port_bindings"

    def pending(self) -> QuerySet[Port]:
        if table_is_the_truth():
            return Port.objects.none()
        agreeing = {column: OuterRef(column) for column in COLUMNS}
        active = PortBinding.objects.filter(port=OuterRef("pk"), active=True, **agreeing)
        return Port.objects.alias(**_retired_columns()).filter(~Exists(active))

    def convert(self, keys: Sequence[UUID]) -> None:
        with transaction(CONTROL):
            # Every writer, old or new, changes the port's row, so its lock keeps them out.
            list(Port.objects.filter(pk__in=keys).select_for_update().order_by("pk").values_list("pk"))
            pending = self.pending().filter(pk__in=keys).annotate(**_retired_columns())
            converted = [
                PortBinding(port_id=port, active=True, **dict(zip(COLUMNS, values, strict=True)))
                for port, *values in pending.values_list("id", *COLUMNS)
            ]
            for new in converted:
                PortBinding.objects.filter(Q(active=True) | Q(host=new.host), port=new.port_id).delete()
            PortBinding.objects.bulk_create(converted)


def _retired_columns() -> dict[str, RawSQL]:
    """They are still in the port's table, though not in its model."""
    types: dict[str, Any] = {"host": CharField(), "vnic_type": CharField(), "profile": JSONField()}
    return {name: RawSQL(f"network_port.{name}", [], output_field=types[name]) for name in COLUMNS}
