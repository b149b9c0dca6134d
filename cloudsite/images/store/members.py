"""The projects that an image is shared with. Each function's image is `locked`."""

from django.utils import timezone

from cloudsite.core.errors import Conflict, TooLarge
from cloudsite.images.models import Image, Member

MOST = 128


def add(image: Image, project_id: str) -> Member:
    if image.members.filter(project_id=project_id).exists():
        raise Conflict(f"Project {project_id} is a member of image {image.id} already.")
    if image.members.count() >= MOST:
        raise TooLarge(f"An image can have at most {MOST} members. To reach more, make it community.")
    return Member.objects.create(image=image, project_id=project_id)


def set_status(member: Member, status: str) -> None:
    member.status, member.updated_at = status, timezone.now()
    member.save(update_fields=["status", "updated_at"])


def remove(image: Image, **which: str) -> None:
    image.members.filter(**which).delete()
