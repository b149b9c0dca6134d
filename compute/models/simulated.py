"""The simulator's hardware. Only `store.simulator` and `store.simulated_faults` touch these."""

from django.db import models

from cloudsite.core.db import InCell


class SimulatedGuest(InCell, models.Model):
    host = models.CharField(max_length=255)
    uuid = models.UUIDField()
    power = models.PositiveSmallIntegerField()
    hostname = models.CharField(max_length=255)
    image_id = models.CharField(max_length=36)
    size = models.JSONField()
    port_ids = models.JSONField(default=list)
    migration_started_at = models.DateTimeField(null=True)
    migration_forced = models.BooleanField(default=False)
    volumes = models.JSONField(null=True, help_text="See `GuestState`.")
    post_copy = models.BooleanField(null=True)
    rescue_image_id = models.CharField(max_length=36, null=True)
    lost_power = models.BooleanField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "uuid"], name="simulated_guest_once")]


class SimulatedFault(InCell, models.Model):
    host = models.CharField(max_length=255)
    call = models.CharField(max_length=32)
    effect = models.CharField(max_length=16)
    times = models.PositiveIntegerField(null=True, help_text="How many more calls it hits; null for all.")
