import uuid
from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models.functions import Now

from cloudsite.core.db.router import InEveryDatabase


def after(seconds: float) -> Any:
    """A moment in the database's time."""
    return Now() + timedelta(seconds=seconds) if seconds else Now()


class State(models.TextChoices):
    OPEN = "open"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Operation(InEveryDatabase, models.Model):
    """One piece of slow work. Its times are the database's, so that no two clocks are compared."""

    kind = models.CharField(max_length=64)
    step = models.CharField(max_length=64)
    subject = models.CharField(max_length=255, help_text="What it acts on, usually a UUID.")
    data = models.JSONField(default=dict)
    state = models.CharField(max_length=16, default=State.OPEN)
    key = models.CharField(max_length=255, null=True, help_text="At most one open operation has each key.")
    lane = models.CharField(max_length=255, default="", help_text="The hardware that it may hang on.")
    parent_id = models.BigIntegerField(null=True, help_text="The operation here that started it and waits.")

    run_at = models.DateTimeField()
    wakes = models.PositiveBigIntegerField(default=0)
    owner = models.CharField(max_length=255, null=True)
    lease_until = models.DateTimeField(null=True)
    epoch = models.PositiveBigIntegerField(default=0)
    task_id = models.UUIDField(default=uuid.uuid4)
    """Its Celery task. It gets a new one when that is revoked, and a reconciler does for each round."""

    attempts = models.PositiveIntegerField(default=0, help_text="Failures of the current step.")
    deadline = models.DateTimeField(null=True)
    cancel_requested = models.BooleanField(default=False)
    undoing = models.CharField(max_length=16, null=True, help_text="The state it will end in once undone.")
    error = models.TextField(default="")

    request_id = models.CharField(max_length=64)
    user_id = models.CharField(max_length=255, null=True)
    project_id = models.CharField(max_length=255, null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["run_at"], condition=models.Q(finished_at=None), name="operation_due"),
            models.Index(fields=["subject"], name="operation_subject"),
            models.Index(
                fields=["parent_id"], condition=models.Q(parent_id__isnull=False), name="operation_parent"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=models.Q(finished_at=None), name="operation_key"
            )
        ]

    @property
    def database(self) -> str:
        return str(self._state.db)
