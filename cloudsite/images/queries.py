"""Images, narrowed to what the caller may see."""

from uuid import UUID

from django.db import models

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import NotFound
from cloudsite.core.http.schemas import looks_like_uuid
from cloudsite.core.policy import Caller
from cloudsite.images import policies
from cloudsite.images.models import Image, Status, Visibility

_OPEN = (Visibility.PUBLIC, Visibility.COMMUNITY)
_BY_ID = Prepared(
    lambda: Image.objects.filter(pk=Param("id", models.UUIDField())).exclude(status=Status.DELETED)
)


def find(caller: Caller, image_id: str) -> Image | None:
    image = _BY_ID.first(id=UUID(image_id)) if looks_like_uuid(image_id) else None
    if image is None or caller.is_admin or image.visibility in _OPEN:
        return image
    return image if image.owner is not None and image.owner == caller.project_id else None


def get(caller: Caller, image_id: str) -> Image:
    image = find(caller, image_id)
    if image is None:
        raise missing(image_id)
    caller.require(policies.SHOW, project_id=image.owner)
    return image


def missing(image_id: object) -> NotFound:
    return NotFound(f"No image found with ID {str(image_id)[:255]}")
