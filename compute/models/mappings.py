"""What the control database knows of each server. It is all there is to go by while a cell is down."""

from django.db import models

from compute.models.servers import EmbeddedFlavor

ALIVE = models.Q(queued_for_delete=False) | models.Q(queued_for_delete=None)
LISTED = ALIVE | models.Q(leaving=True)


class InstanceMappings(models.QuerySet["InstanceMapping"]):
    def alive(self) -> "InstanceMappings":
        """Those that count against quota, and are listed while their cell is down."""
        return self.filter(ALIVE)

    def listed(self) -> "InstanceMappings":
        """Those that a plain list shows: the alive, and those whose delete is under way."""
        return self.filter(LISTED)


class InstanceMapping(models.Model):
    """Which cell holds a server, whose it is, and how much quota it takes."""

    uuid = models.UUIDField(primary_key=True)
    cell = models.CharField(max_length=63)
    project_id = models.CharField(max_length=255)
    user_id = models.CharField(max_length=255)
    vcpus = models.PositiveIntegerField()
    memory_mb = models.PositiveIntegerField()
    queued_for_delete = models.BooleanField(
        null=True, default=False, help_text="Null means not yet migrated, and counts as alive."
    )
    leaving = models.BooleanField(null=True, help_text="True from its delete until its guest is destroyed.")
    revision = models.BigIntegerField(
        default=0, help_text="The id of the server's action that last changed this, to refuse a late write."
    )
    created_at = models.DateTimeField()

    objects = InstanceMappings.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project_id", "cell", "created_at"], name="mapping_project_cell"),
            models.Index(
                fields=["project_id", "cell", "user_id", "vcpus", "memory_mb"],
                condition=ALIVE,
                name="mapping_usage",
            ),
            models.Index(fields=["cell", "created_at"], name="mapping_cell"),
            models.Index(
                fields=["project_id", "cell"], condition=models.Q(leaving=True), name="mapping_leaving"
            ),
            models.Index(fields=["project_id", "created_at"], condition=LISTED, name="mapping_newest"),
        ]


class RequestSpec(models.Model):
    """What a server asks of its host, at boot and in every later move."""

    mapping = models.OneToOneField(InstanceMapping, models.CASCADE, primary_key=True, related_name="spec")
    flavor = models.JSONField(help_text="An `EmbeddedFlavor`.")
    image_id = models.CharField(max_length=36)
    boots_from_volume = models.BooleanField(null=True, help_text="So it claims no root disk.")
    image_traits = models.JSONField(default=list, help_text="Those that the image requires of a host.")
    machine = models.JSONField(null=True, help_text="See `compute.hardware.stored`.")
    availability_zone = models.CharField(max_length=255, null=True, help_text="The one it is pinned to.")
    hints = models.JSONField(default=dict)
    server_group = models.UUIDField(null=True)
    shelved_from_ovn = models.BooleanField(null=True, help_text="So its guest may rely on DHCP.")
    explanation = models.JSONField(
        null=True, help_text="Why no host took it. It names hosts, so it is for admins only."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["server_group"], condition=models.Q(server_group__isnull=False), name="spec_group"
            )
        ]

    @property
    def size(self) -> EmbeddedFlavor:
        return EmbeddedFlavor(**self.flavor)
