import uuid as uuids

from django.db import models

from compute.models.hosts import HostMapping


class Aggregate(models.Model):
    """A group of hosts from any cells. Placement has an aggregate with the same UUID and members."""

    uuid = models.UUIDField(unique=True, default=uuids.uuid4)
    name = models.CharField(max_length=255, unique=True)
    availability_zone = models.CharField(max_length=255, null=True)
    metadata = models.JSONField(default=dict, help_text="Without the availability zone.")
    hosts = models.ManyToManyField(HostMapping, related_name="aggregates")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(null=True)
