"""The recovery of a silent host's protected servers."""

from enum import StrEnum

from django.db import models
from django.utils import timezone

from cloudsite.core.db import InCell
from cloudsite.core.db.fields import CascadingKey
from compute.models.servers import Server


class RecoveryStatus(StrEnum):
    CONFIRMING = "confirming"
    HELD = "held"
    """Something keeps it from going on, which its `hold` names."""
    FENCING = "fencing"
    RESTARTING = "restarting"
    WAITING = "waiting"
    """The host is fenced, and some servers cannot be restarted yet."""
    DONE = "done"
    CALLED_OFF = "called off"
    """The host answered again, was restored, or has no protected server left, before all were restarted."""


class HoldCause(StrEnum):
    PAUSED = "paused"
    MANY_SILENT = "many_silent"
    WITNESS = "witness"
    """OVN or Ceph still hears from the host, or cannot be asked."""
    NO_BMC = "no_bmc"
    BMC = "bmc"
    RESTORED_DATABASE = "restored_database"


class Recovery(InCell, models.Model):
    host = models.CharField(max_length=255, db_index=True, help_text="Its name.")
    status = models.CharField(max_length=32, default=RecoveryStatus.CONFIRMING)
    hold = models.CharField(max_length=32, null=True, help_text="A `HoldCause`, from when it is first held.")
    detail = models.TextField(default="", help_text="Why it is held or was called off, for an operator.")
    silent_since = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)
    fenced_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["host"], condition=models.Q(finished_at=None), name="one_open_recovery"
            )
        ]


class RestartStatus(StrEnum):
    WAITING = "waiting"
    RESTARTING = "restarting"
    RESTARTED = "restarted"
    """It has another host. One that was stopped is stopped there."""
    DROPPED = "dropped"
    """It was deleted or lost its protection, or its recovery was called off."""


class Restart(InCell, models.Model):
    """One protected server's part in a recovery. It is made when the host is fenced."""

    recovery = models.ForeignKey(Recovery, models.CASCADE, related_name="restarts")
    server = CascadingKey[Server](Server, related_name="restarts")
    status = models.CharField(max_length=32, default=RestartStatus.WAITING)
    detail = models.TextField(default="", help_text="What it waits for, or why it was dropped.")
    destination = models.CharField(max_length=255, null=True)
    migration_id = models.BigIntegerField(null=True, help_text="Its evacuation, until that is accounted for.")
    failed_on = models.JSONField(default=list, help_text="For each attempt that failed on a host, that host.")
    awaited_host = models.CharField(
        max_length=255, null=True, help_text="Another host that may run its guest, and must be fenced too."
    )
    retry_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["recovery", "server"], name="one_restart_each")]


class RecoveryPause(InCell, models.Model):
    host = models.CharField(max_length=255, primary_key=True, help_text="Its name; empty for the whole cell.")
    reason = models.CharField(max_length=255, null=True)
    created_at = models.DateTimeField(default=timezone.now)
