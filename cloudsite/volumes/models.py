import uuid

from django.db import models
from django.utils import timezone

from cloudsite.volumes.states import AttachStatus, Status


class Backend(models.Model):
    """Storage that workers and hosts share."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=63, unique=True)
    driver = models.CharField(max_length=16)
    settings = models.JSONField(help_text="The fields of its driver's `Access`, but for the key.")
    sealed_key = models.TextField(default="")
    zone = models.CharField(max_length=255, default="nova")
    disabled = models.BooleanField(default=False, help_text="Takes no new volumes, except clones.")
    lost = models.BooleanField(default=False, help_text="Given up. The row goes with its last volume.")

    total_bytes = models.BigIntegerField(default=0)
    free_bytes = models.BigIntegerField(default=0)
    problem = models.TextField(default="", help_text="Why it failed its last check, for its operator.")
    checked_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def lane(self) -> str:
        return f"storage {self.name}"

    @property
    def is_simulated(self) -> bool:
        return self.driver == "simulator"


class HostCheck(models.Model):
    """Whether a real host's guests could use a back end, when that was last tried."""

    backend = models.ForeignKey(Backend, models.CASCADE)
    host_id = models.UUIDField(db_index=True)
    host_name = models.CharField(max_length=255)
    problem = models.TextField(default="", help_text="Empty if they could.")
    checked_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["backend", "host_id"], name="host_check_once")]


class VolumeType(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=255, unique=True)
    description = models.CharField(max_length=255, null=True)
    is_public = models.BooleanField(default=True)
    extra_specs = models.JSONField(default=dict, help_text="What a back end must match.")
    created_at = models.DateTimeField(default=timezone.now)


class TypeAccess(models.Model):
    """A project that may use a private type."""

    type = models.ForeignKey(VolumeType, models.CASCADE, related_name="access")
    project_id = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["type", "project_id"], name="type_access_once")]


class Stored(models.Model):
    """What a volume and a snapshot share. Each is one disk on a back end."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project_id = models.CharField(max_length=255)
    user_id = models.CharField(max_length=255)
    name = models.CharField(max_length=255, null=True)
    description = models.CharField(max_length=255, null=True)
    metadata = models.JSONField(default=dict)
    size = models.IntegerField(help_text="GiB")
    status = models.CharField(max_length=32, default=Status.CREATING)
    disk = models.CharField(max_length=64, help_text="Its name on the back end.")
    bootable = models.BooleanField(default=False)
    image_metadata = models.JSONField(default=dict, help_text="Of the image that its data came from.")
    copying_from = models.CharField(
        max_length=64,
        null=True,
        help_text="The disk that work is reading into it, which must stay meanwhile.",
    )
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Volume(Stored):
    backend = models.ForeignKey(Backend, models.PROTECT, null=True, help_text="Null if none could take it.")
    type = models.ForeignKey(VolumeType, models.PROTECT)
    zone = models.CharField(max_length=255)
    read_only = models.BooleanField(default=False)
    snapshot_id = models.UUIDField(null=True, help_text="What it was made from, which may be gone.")
    source_volume_id = models.UUIDField(null=True)
    growing_by = models.IntegerField(default=0, help_text="GiB of quota that an extend has taken.")
    delete_when_idle = models.BooleanField(default=False, help_text="Its server went while work had it.")

    class Meta:
        indexes = [
            models.Index(fields=["project_id", "created_at", "id"], name="volume_page"),
            models.Index(fields=["created_at", "id"], name="volume_page_of_all"),
            models.Index(fields=["project_id", "name"], name="volume_name"),
            models.Index(
                fields=["copying_from"], condition=models.Q(copying_from__isnull=False), name="volume_copying"
            ),
        ]


class Snapshot(Stored):
    volume = models.ForeignKey(Volume, models.PROTECT, related_name="snapshots")

    class Meta:
        indexes = [
            models.Index(fields=["project_id", "created_at", "id"], name="snapshot_page"),
            models.Index(fields=["created_at", "id"], name="snapshot_page_of_all"),
            models.Index(
                fields=["copying_from"],
                condition=models.Q(copying_from__isnull=False),
                name="snapshot_copying",
            ),
        ]


class Attachment(models.Model):
    """The right to write a volume. The unique key on `volume` is what gives each one a single writer."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    volume = models.OneToOneField(Volume, models.PROTECT, related_name="attachment")
    server_id = models.UUIDField(null=True, db_index=True)
    by_compute = models.BooleanField(
        help_text="If not, it is a client's own note, and no guest has the disk."
    )
    host_name = models.CharField(max_length=255, null=True, help_text="As such a client gave it.")
    status = models.CharField(max_length=16, default=AttachStatus.RESERVED)
    device = models.CharField(max_length=255, null=True, help_text="Such as /dev/vdb.")
    read_only = models.BooleanField(default=False)
    is_root = models.BooleanField(default=False)
    tag = models.CharField(max_length=60, null=True)
    delete_on_termination = models.BooleanField(default=False)
    made_for_server = models.BooleanField(default=False, help_text="The server's boot created the volume.")
    released = models.BooleanField(
        default=False, help_text="The server has let go, and a quarantine has not."
    )
    attached_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)


class Quarantine(models.Model):
    """A guest on this host, which did not answer, may still have the attachment's disk."""

    attachment = models.ForeignKey(Attachment, models.CASCADE, related_name="quarantines")
    host = models.CharField(max_length=255, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attachment", "host"], name="volume_quarantine_once")]


class Transfer(models.Model):
    """An offer of a volume to whoever has the key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    volume = models.OneToOneField(Volume, models.CASCADE, related_name="transfer")
    name = models.CharField(max_length=255, null=True)
    key_digest = models.CharField(max_length=64, help_text="SHA-256")
    created_at = models.DateTimeField(default=timezone.now)


class Message(models.Model):
    """The cause of a failure, for the owner of what failed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project_id = models.CharField(max_length=255)
    resource_type = models.CharField(max_length=32)
    resource_id = models.UUIDField(db_index=True)
    action = models.CharField(max_length=32)
    text = models.TextField()
    request_id = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["project_id", "created_at", "id"], name="volume_message_page")]


class Tombstone(models.Model):
    """A disk that must not exist. A worker that wakes late may make it again, so this is kept a while."""

    backend = models.ForeignKey(Backend, models.CASCADE)
    disk = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)


class VolumeHold(models.Model):
    """See `store.restores`."""


class VolumeLimit(models.Model):
    """A project's own limit, in place of the default."""

    project_id = models.CharField(max_length=255)
    resource = models.CharField(max_length=64)
    limit = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project_id", "resource"], name="volume_limit_once")]


class SimulatedDisk(models.Model):
    """Only `store.simulator` touches these."""

    backend = models.ForeignKey(Backend, models.CASCADE)
    name = models.CharField(max_length=64)
    size = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["backend", "name"], name="simulated_disk_once")]


class SimulatedBackendFault(models.Model):
    backend = models.OneToOneField(Backend, models.CASCADE, primary_key=True)
    fault = models.CharField(max_length=16)
