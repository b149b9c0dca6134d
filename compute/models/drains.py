"""The emptying of a host."""

from enum import StrEnum

from django.db import models
from django.utils import timezone

from cloudsite.core.db import InCell


class DrainStatus(StrEnum):
    RUNNING = "running"
    CANCELLING = "cancelling"
    DRAINED = "drained"
    INCOMPLETE = "incomplete"
    """It moved all that it could, and some servers remain."""
    CANCELLED = "cancelled"


class Drain(InCell, models.Model):
    host = models.CharField(max_length=255, db_index=True, help_text="Its name.")
    status = models.CharField(max_length=32, default=DrainStatus.RUNNING)
    user_id = models.CharField(max_length=255)
    project_id = models.CharField(max_length=255, null=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
