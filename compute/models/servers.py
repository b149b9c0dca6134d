"""A server, as its cell holds it. A deleted one stays as a row until it is purged."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace

from django.db import models
from django.utils import timezone

from cloudsite.core.db import InCell
from compute import states
from compute.models.flavors import Flavor
from compute.states import Power, State


@dataclass(frozen=True, slots=True)
class EmbeddedFlavor:
    """A flavor as it was when the server took it. Stored with `dataclasses.asdict`."""

    flavorid: str
    name: str
    vcpus: int
    memory_mb: int
    root_gb: int
    ephemeral_gb: int = 0
    swap: int = 0
    extra_specs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, flavor: Flavor) -> "EmbeddedFlavor":
        return cls(**{each.name: getattr(flavor, each.name) for each in fields(cls)})

    def on_host(self, boots_from_volume: bool | None) -> "EmbeddedFlavor":
        """What a host gives a server of this flavor. A root disk that is a volume is no part of it."""
        return replace(self, root_gb=0) if boots_from_volume else self


def pack_tags(tags: Iterable[str]) -> str:
    """A tag has no comma, so `,a,b,` can be searched for `,a,` in any database."""
    return ",".join(["", *unique, ""]) if (unique := sorted(set(tags))) else ""


def unpack_tags(packed: str) -> list[str]:
    return packed[1:-1].split(",") if packed else []


class Server(InCell, models.Model):
    uuid = models.UUIDField(primary_key=True)
    project_id = models.CharField(max_length=255)
    user_id = models.CharField(max_length=255)
    name = models.CharField(max_length=255)
    description = models.CharField(max_length=255, null=True)
    hostname = models.CharField(max_length=255)
    metadata = models.JSONField(default=dict)
    packed_tags = models.TextField(default="", help_text="See `pack_tags`.")
    reservation_id = models.CharField(max_length=32)
    launch_index = models.PositiveIntegerField(default=0)

    flavor = models.JSONField(help_text="An `EmbeddedFlavor`.")
    flavor_id = models.CharField(max_length=255, help_text="The embedded flavor's, for filters and sorting.")
    image_id = models.CharField(max_length=36)
    image_properties = models.JSONField(null=True, help_text="As it was built. Null if before release 3.")
    machine = models.JSONField(null=True, help_text="See `compute.hardware.stored`.")
    shelf_image_id = models.CharField(max_length=36, null=True, help_text="Its root disk, while shelved.")
    shelf_variables = models.TextField(null=True, help_text="Its UEFI variables in base64, while shelved.")
    key_name = models.CharField(max_length=255, null=True)
    public_key = models.TextField(null=True)
    user_data = models.TextField(null=True, help_text="In base64.")
    files = models.JSONField(default=dict, help_text="Files to inject: base64 by path.")
    config_drive = models.BooleanField(default=False)
    auto_disk_config = models.BooleanField(default=False)
    access_ipv4 = models.CharField(max_length=15, default="")
    access_ipv6 = models.CharField(max_length=45, default="")
    password = models.TextField(default="", help_text="As the guest posted it, encrypted to its keypair.")

    state = models.CharField(max_length=32, default=State.BUILDING)
    task = models.CharField(max_length=32, null=True)
    action_id = models.BigIntegerField(null=True, help_text="The action whose task it is.")
    power = models.PositiveSmallIntegerField(default=Power.UNKNOWN)
    progress = models.PositiveSmallIntegerField(default=0)
    fault = models.JSONField(null=True, help_text="The last failure: code, message, created and details.")
    locked_by = models.CharField(max_length=16, null=True, help_text="`owner` or `admin`.")
    locked_reason = models.CharField(max_length=255, null=True)

    host = models.CharField(max_length=255, null=True, help_text="Its name.")
    availability_zone = models.CharField(max_length=255, null=True)
    enforced_rules = models.CharField(
        max_length=32, null=True, help_text="A digest of the security rules that its host was last given."
    )
    port_copies = models.JSONField(null=True, help_text="See `compute.store.port_copies`.")
    pinned_zone = models.CharField(max_length=255, null=True, help_text="A copy of its request spec's.")

    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    launched_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True, help_text="Also set while it is soft-deleted.")
    yields_quota = models.BooleanField(
        null=True, help_text="Soft-deleted, it goes early if its quota is needed. Null before release 3."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["project_id", "created_at", "uuid"],
                condition=models.Q(deleted_at=None),
                name="server_page",
            ),
            models.Index(
                fields=["created_at", "uuid"], condition=models.Q(deleted_at=None), name="server_page_of_all"
            ),
            models.Index(fields=["project_id", "updated_at"], name="server_changes"),
            models.Index(fields=["host"], name="server_host"),
            models.Index(
                fields=["deleted_at"], condition=models.Q(state="soft-delete"), name="server_reclaim"
            ),
        ]

    @property
    def status(self) -> str:
        return states.status(self.state, self.task)

    @property
    def size(self) -> EmbeddedFlavor:
        return EmbeddedFlavor(**self.flavor)

    @property
    def boots_from_volume(self) -> bool:
        return not self.image_id

    @property
    def local_size(self) -> EmbeddedFlavor:
        return self.size.on_host(self.boots_from_volume)

    @property
    def tags(self) -> list[str]:
        return unpack_tags(self.packed_tags)
