"""Core's own upkeep: forget finished work and long-dead processes."""

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet.models import Process, Role
from cloudsite.core.operations.models import Operation, after
from cloudsite.core.operations.purging import DAY, ChunkedPurge
from cloudsite.core.options import Option

KEEP_DAYS = Option("keep_operations_days", 14.0, "Days for which finished operations are kept.")


class PurgeOperations(ChunkedPurge):
    kind = "core.purge"

    def purge(self, most: int) -> int:
        long_ago = after(-KEEP_DAYS.value * DAY)
        if self.database == CONTROL:
            # A dead worker stays listed, for the operator to miss; API processes come and go by the dozen.
            Process.objects.filter(heartbeat_at__lt=long_ago).delete()
            Process.objects.filter(role=Role.API, heartbeat_at__lt=after(-3600)).delete()
        operations = Operation.objects.using(self.database)
        old = operations.filter(finished_at__lt=long_ago).order_by("pk").values_list("pk", flat=True)
        return operations.filter(pk__in=list(old[:most])).delete()[0]
