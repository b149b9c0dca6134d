import uuid

from django.db import models

from cloudsite.core.db.fields import CascadingKey


class Status(models.TextChoices):
    QUEUED = "queued"
    SAVING = "saving"
    UPLOADING = "uploading"
    """Its data is staged: stored, and not checked until it is imported."""
    ACTIVE = "active"
    DEACTIVATED = "deactivated"
    DELETED = "deleted"
    """The row stays, so that an id that hosts may have cached never names other data."""


class Visibility(models.TextChoices):
    PUBLIC = "public"
    COMMUNITY = "community"
    SHARED = "shared"
    PRIVATE = "private"


class Image(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=255, null=True)
    owner = models.CharField(max_length=255, null=True, db_index=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    visibility = models.CharField(max_length=16, choices=Visibility, default=Visibility.SHARED)
    protected = models.BooleanField(default=False)
    os_hidden = models.BooleanField(default=False)
    disk_format = models.CharField(max_length=16, null=True)
    container_format = models.CharField(max_length=16, null=True)
    min_disk = models.IntegerField(default=0, help_text="GiB")
    min_ram = models.IntegerField(default=0, help_text="MiB")
    properties = models.JSONField(default=dict)
    tags = models.JSONField(default=list)

    upload_id = models.UUIDField(null=True, help_text="The upload that is writing, or wrote, its data.")
    size = models.BigIntegerField(null=True, help_text="Bytes of data.")
    reserved_bytes = models.BigIntegerField(
        null=True, help_text="While it is saving: the quota that its upload has taken."
    )
    virtual_size = models.BigIntegerField(null=True, help_text="Bytes of disk that a guest sees.")
    checksum = models.CharField(max_length=32, null=True, help_text="MD5")
    os_hash_value = models.CharField(max_length=128, null=True, help_text="SHA-512")

    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    member_id: str | None = None
    """Not stored: the project that has found it as one of its members, for policies."""


class MemberStatus(models.TextChoices):
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Member(models.Model):
    """A project that may use a shared image. Its status says only whether its lists show the image."""

    image: CascadingKey[Image] = CascadingKey(Image, related_name="members", db_index=False)
    project_id = models.CharField(max_length=255, db_index=True)
    status = models.CharField(max_length=16, choices=MemberStatus, default=MemberStatus.PENDING)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["image", "project_id"], name="one_membership_of_an_image")
        ]
