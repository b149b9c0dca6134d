"""What each database keeps against the day when it, or another, is restored from a backup."""

from django.db import models

from cloudsite.core.db import InEveryDatabase


class CellRecord(InEveryDatabase, models.Model):
    """The last change to a cell: it was added, moved or removed. See `compute.store.cell_records`."""

    uuid = models.UUIDField(primary_key=True, help_text="The cell's.")
    name = models.CharField(max_length=63)
    sealed_url = models.TextField()
    removed = models.BooleanField(default=False)
    added_at = models.DateTimeField()
    version = models.IntegerField(default=0, help_text="Each change raises it.")


class Hold(InEveryDatabase, models.Model):
    """This database was restored beside newer ones, and is not repaired yet. See `store.restore_holds`."""

    created_at = models.DateTimeField(auto_now_add=True)


class Mark(InEveryDatabase, models.Model):
    """What a cell and the control database count for each other. See `store.restore_counters`."""

    uuid = models.UUIDField(primary_key=True, help_text="The cell's.")
    own = models.BigIntegerField(default=0)
    seen = models.BigIntegerField(default=0, help_text="The other database's own, at the last exchange.")
    awaited = models.BooleanField(
        default=False, help_text="The cell was down when the restored control database was last checked."
    )
