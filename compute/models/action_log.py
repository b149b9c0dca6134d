"""Who did what to a server, and how it went."""

from django.db import models
from django.utils import timezone

from cloudsite.core.db import InCell
from compute.models.servers import Server


class Action(InCell, models.Model):
    """One request. Those on one server are made under its lock, so their ids give their order."""

    server = models.ForeignKey(Server, models.CASCADE, related_name="actions")
    name = models.CharField(max_length=64)
    request_id = models.CharField(max_length=64)
    user_id = models.CharField(max_length=255)
    project_id = models.CharField(max_length=255, null=True)
    message = models.CharField(max_length=255, null=True, help_text="`Error` if it failed.")
    started_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)


class ActionEvent(InCell, models.Model):
    """One finished part of an action's work, such as an attempt on one host."""

    action = models.ForeignKey(Action, models.CASCADE, related_name="events")
    name = models.CharField(max_length=255)
    host = models.CharField(max_length=255, null=True)
    error = models.TextField(null=True, help_text="Null if it succeeded.")
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(default=timezone.now)
