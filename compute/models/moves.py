"""A server's moves between hosts: live and cold migrations, resizes and evacuations."""

import uuid as uuids
from enum import StrEnum

from django.db import models
from django.utils import timezone

from cloudsite.core.db import InCell
from cloudsite.core.db.fields import CascadingKey
from compute.models.mappings import InstanceMapping
from compute.models.servers import Server


class MigrationType(StrEnum):
    LIVE = "live-migration"
    COLD = "migration"
    RESIZE = "resize"
    EVACUATION = "evacuation"


class MigrationStatus(StrEnum):
    """Every type begins as ACCEPTED, and may end in ERROR or as CANCELLED."""

    ACCEPTED = "accepted"
    ERROR = "error"
    CANCELLED = "cancelled"

    # A live migration.
    QUEUED = "queued"
    PREPARING = "preparing"
    RUNNING = "running"
    COMPLETED = "completed"

    # A resize or a cold migration.
    MIGRATING = "migrating"
    FINISHED = "finished"
    CONFIRMING = "confirming"
    CONFIRMED = "confirmed"
    REVERTING = "reverting"
    REVERTED = "reverted"

    # An evacuation.
    DONE = "done"


class Migration(InCell, models.Model):
    """Its id counts within the cell, so a URL names it together with its server."""

    uuid = models.UUIDField(unique=True, default=uuids.uuid4, help_text="Also its consumer's, in placement.")
    server = CascadingKey(Server, related_name="migrations")
    type = models.CharField(max_length=32)
    status = models.CharField(max_length=32, default=MigrationStatus.ACCEPTED)
    error = models.TextField(default="", help_text="Why it did not complete.")
    source = models.CharField(max_length=255, help_text="A host's name.")
    destination = models.CharField(max_length=255, null=True, help_text="Null until one is claimed.")
    old_flavor = models.JSONField(help_text="An `EmbeddedFlavor`.")
    new_flavor = models.JSONField(help_text="The same as the old one, except in a resize.")
    old_machine = models.JSONField(null=True, help_text="See `compute.hardware.stored`.")
    new_machine = models.JSONField(null=True, help_text="The same as the old one, except in a resize.")
    user_id = models.CharField(max_length=255, help_text="Who asked for it.")
    project_id = models.CharField(max_length=255, null=True, help_text="That of the token that asked.")
    drain_id = models.BigIntegerField(null=True, help_text="The drain that it is part of.")
    forced = models.BooleanField(default=False, help_text="It is to complete, at the price of a pause.")
    post_copy = models.BooleanField(
        null=True, help_text="True once it may have switched, and cannot go back."
    )

    memory_total = models.BigIntegerField(null=True, help_text="In bytes, like the five that follow.")
    memory_processed = models.BigIntegerField(null=True)
    memory_remaining = models.BigIntegerField(null=True)
    disk_total = models.BigIntegerField(null=True)
    disk_processed = models.BigIntegerField(null=True)
    disk_remaining = models.BigIntegerField(null=True)

    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, help_text="When a live migration began to run.")

    class Meta:
        indexes = [
            models.Index(fields=["created_at", "uuid"], name="migration_page"),
            models.Index(fields=["status", "source"], name="migration_queue"),
            models.Index(fields=["drain_id"], name="migration_drain"),
        ]


class Move(models.Model):
    """The control database's side of a migration. Only `compute.store` writes it."""

    uuid = models.UUIDField(primary_key=True, help_text="The migration's.")
    mapping = CascadingKey(InstanceMapping, related_name="moves")
    source = models.CharField(max_length=255)
    destination = models.CharField(max_length=255, null=True)
    allocations = models.JSONField(default=dict, help_text="What it claimed on the destination.")
    is_open = models.BooleanField(help_text="The server may still end on either host.")
