"""Images, narrowed to what the caller may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from django.db.models import Q

from cloudsite.core.db.pages import Page, Paging, page
from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.core.policy.rows import Cases, flags, owners, permitted
from cloudsite.core.quotas.engine import Standing
from cloudsite.images import policies
from cloudsite.images.drivers import files
from cloudsite.images.models import Image, Status, Visibility
from cloudsite.images.store import images, quotas

_OPEN = (Visibility.PUBLIC, Visibility.COMMUNITY)


@dataclass(frozen=True)
class Search:
    columns: Q = field(default_factory=Q)
    visibility: str | None = None
    """Or "all". With none, other projects' community images are left out."""
    tags: frozenset[str] = frozenset()
    properties: Mapping[str, str] = field(default_factory=dict)

    def keeps(self, image: Image) -> bool:
        return self.tags <= set(image.tags) and self.properties.items() <= image.properties.items()


def search(caller: Caller, wanted: Search, paging: Paging) -> Page[Image]:
    caller.require(policies.LIST)
    own = Q(owner=caller.project_id) if caller.project_id else Q(pk__in=[])
    visible = Image.objects.filter(_shown_to(caller))
    if not caller.may(policies.ALL_PROJECTS):
        visible = visible.filter(own | Q(visibility__in=_OPEN))
    rows = visible.filter(wanted.columns).exclude(status=Status.DELETED)
    if wanted.visibility is None:
        rows = rows.filter(own | ~Q(visibility=Visibility.COMMUNITY))
    elif wanted.visibility != "all":
        rows = rows.filter(visibility=wanted.visibility)
    return page(
        rows, paging, markers=visible, keep=wanted.keeps if wanted.tags or wanted.properties else None
    )


def _shown_to(caller: Caller) -> Q:
    if not policies.SHOW.is_overridden:  # The default is the same for every image.
        return Q()
    keys: dict[str, Cases] = {
        "project_id": owners(caller, "owner"),
        "visibility": {each: Q(visibility=each) for each in Visibility.values},
        "protected": flags("protected"),
    }
    return permitted(caller, policies.SHOW, keys) or Q(pk__in=[])


def data(caller: Caller, image: Image) -> Path | None:
    """None until the image has some."""
    caller.require(policies.DOWNLOAD, **policies.target(image))
    if image.status == Status.DEACTIVATED and not caller.may(
        policies.DOWNLOAD_DEACTIVATED, **policies.target(image)
    ):
        raise Forbidden("The requested image has been deactivated. Image data download is forbidden.")
    return None if image.size is None else files.path(image.id, image.upload_id)


def usage(caller: Caller) -> dict[str, Standing]:
    caller.require(policies.USAGE, project_id=caller.project)
    return quotas.QUOTAS.standings(caller.project)


def find(caller: Caller, image_id: str) -> Image | None:
    image = images.find(image_id)
    if image is None or image.visibility in _OPEN or caller.may(policies.ALL_PROJECTS):
        return image
    return image if image.owner is not None and image.owner == caller.project_id else None


def get(caller: Caller, image_id: str) -> Image:
    image = find(caller, image_id)
    if image is None:
        raise images.missing(image_id)
    caller.require(policies.SHOW, **policies.target(image))
    return image
