import uuid

from django.db import models


class Role(models.TextChoices):
    API = "api"
    WORKER = "worker"


class Process(models.Model):
    """An API process or a worker. The row stays after a crash, with a heartbeat that grows old."""

    name = models.CharField(max_length=255, unique=True)
    uuid = models.UUIDField(default=uuid.uuid4, help_text="Stays the same across restarts.")
    incarnation = models.UUIDField(help_text="Changes with each start.")
    role = models.CharField(max_length=16)
    host = models.CharField(max_length=255)
    databases = models.JSONField(null=True, help_text="Those whose work it runs; null for all.")
    release = models.PositiveIntegerField()
    kinds = models.JSONField(help_text="The kinds of work that its release knows.")
    api_maxima = models.JSONField(help_text="The newest microversion of each service, as [major, minor].")
    started_at = models.DateTimeField()
    heartbeat_at = models.DateTimeField()

    def serves(self, database: str) -> bool:
        return self.role == Role.WORKER and (self.databases is None or database in self.databases)


class CloudRelease(models.Model):
    """One row: how far the cloud as a whole has been upgraded."""

    expanded = models.PositiveIntegerField(help_text="The newest release whose schema is in place.")
    finalized = models.PositiveIntegerField(help_text="No older release may run again.")
    converted = models.PositiveIntegerField(help_text="The newest release whose data migrations are done.")
