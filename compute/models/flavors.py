from django.db import models


class Flavor(models.Model):
    """A size of server. Each server keeps a copy, so a flavor can change or go while servers use it."""

    flavorid = models.CharField(max_length=255, unique=True, help_text="Its id in the API.")
    name = models.CharField(max_length=255, unique=True)
    description = models.TextField(null=True)
    vcpus = models.PositiveIntegerField()
    memory_mb = models.PositiveIntegerField()
    root_gb = models.PositiveIntegerField()
    ephemeral_gb = models.PositiveIntegerField(default=0)
    swap = models.PositiveIntegerField(default=0, help_text="In MiB.")
    rxtx_factor = models.FloatField(default=1.0)
    is_public = models.BooleanField(default=True)
    extra_specs = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(null=True)


class FlavorAccess(models.Model):
    """A project that may use a private flavor."""

    flavor = models.ForeignKey(Flavor, models.CASCADE, related_name="access")
    project_id = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["flavor", "project_id"], name="flavor_access_once")]
