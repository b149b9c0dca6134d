"""From one host in the port's own row to a table of bindings.

Release 1 knows only the port's columns. For as long as it may run they are the truth, and a port is
pending whenever its active binding differs from them, so nothing that release 1 writes is lost. Once the
conversion is certified the table is the truth, which lets a later release stop writing the columns.
"""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet import members
from cloudsite.core.fleet.data_migrations import DataMigration
from cloudsite.network.models import Port, PortBinding

SINCE_RELEASE = 2
COLUMNS = ("host", "vnic_type", "profile")


def table_is_the_truth() -> bool:
    return members.current().converted >= SINCE_RELEASE


class PortBindings(DataMigration):
    name = "port_bindings"

    def pending(self) -> QuerySet[Port]:
        agreeing = {} if table_is_the_truth() else {column: OuterRef(column) for column in COLUMNS}
        active = PortBinding.objects.filter(port=OuterRef("pk"), active=True, **agreeing)
        return Port.objects.filter(~Exists(active))

    def convert(self, keys: Sequence[UUID]) -> None:
        with transaction(CONTROL):
            # Every writer, old or new, changes the port's row, so its lock keeps them out.
            list(Port.objects.filter(pk__in=keys).select_for_update().order_by("pk").values_list("pk"))
            ports = list(self.pending().filter(pk__in=keys).values("id", *COLUMNS))
            ids = [port["id"] for port in ports]
            outdated = Q(active=True) | Q(host=F("port__host"))
            PortBinding.objects.filter(outdated, port__in=ids).delete()
            PortBinding.objects.bulk_create(
                PortBinding(port_id=port["id"], active=True, **{name: port[name] for name in COLUMNS})
                for port in ports
            )
