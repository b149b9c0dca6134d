"""Servers that are to be kept together or apart. A member names its group in its request spec."""

import uuid as uuids
from enum import StrEnum

from django.db import models
from django.utils import timezone


class GroupPolicy(StrEnum):
    AFFINITY = "affinity"
    ANTI_AFFINITY = "anti-affinity"
    SOFT_AFFINITY = "soft-affinity"
    SOFT_ANTI_AFFINITY = "soft-anti-affinity"


class ServerGroup(models.Model):
    uuid = models.UUIDField(primary_key=True, default=uuids.uuid4)
    name = models.CharField(max_length=255)
    project_id = models.CharField(max_length=255, db_index=True)
    user_id = models.CharField(max_length=255)
    policy = models.CharField(max_length=32)
    max_server_per_host = models.IntegerField(null=True, help_text="For anti-affinity; null means one.")
    created_at = models.DateTimeField(default=timezone.now)
