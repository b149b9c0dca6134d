"""Glance's quotas. An image with no owner counts against nobody."""

from django.db.models import Q, Sum

from cloudsite.core.errors import TooLarge
from cloudsite.core.options import Option
from cloudsite.core.quotas.engine import Quotas, Resource, rows_of
from cloudsite.images.models import Image, Status

COUNT = "image_count_total"
SIZE = "image_size_total"
UPLOADING = "image_count_uploading"

DEFAULTS = {
    name: Option(f"quota_{name}", limit, f"A project's default limit on {what}. -1 is no limit.")
    for name, limit, what in (
        (COUNT, 200, "images, snapshots among them"),
        (SIZE, 512 * 1024, "MiB of image data"),
        (UPLOADING, 100, "images that are receiving data at once"),
    )
}

_EXISTING = Image.objects.exclude(status=Status.DELETED)


class OverQuota(TooLarge):
    def __init__(self, resource: str, limit: int) -> None:
        unit = " MiB" if resource == SIZE else ""
        remedy = "Wait for an upload to end" if resource == UPLOADING else "Delete some images"
        super().__init__(
            f"Quota exceeded for {resource}. The limit is {limit}{unit}. {remedy}, or ask for a higher one."
        )


def _bytes_held(project_id: str) -> int:
    sums = _EXISTING.filter(owner=project_id).aggregate(
        stored=Sum("size"), arriving=Sum("reserved_bytes", filter=Q(status=Status.SAVING))
    )
    return sum(int(each or 0) for each in sums.values())


QUOTAS = Quotas(
    "image",
    {
        COUNT: Resource(DEFAULTS[COUNT], rows_of(_EXISTING, "owner")),
        SIZE: Resource(DEFAULTS[SIZE], _bytes_held, unit=2**20),
        UPLOADING: Resource(
            DEFAULTS[UPLOADING], rows_of(Image.objects.filter(status=Status.SAVING), "owner")
        ),
    },
    refusal=OverQuota,
    not_offered=("image_stage_total",),
)


def make_room(owner: str | None, resource: str, amount: int = 1, *, spare: int = 0) -> int:
    """See `Quotas.make_room`. Lock the image's row first, if it has one."""
    return QUOTAS.make_room(owner, resource, amount, spare=spare) if owner else amount + spare
