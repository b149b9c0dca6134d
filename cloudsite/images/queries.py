"""Images, narrowed to what the caller may see, and the filters of their lists."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from django.db.models import Q, QuerySet

from cloudsite.core import values
from cloudsite.core.db import filters
from cloudsite.core.db.pages import Page, Paging, page
from cloudsite.core.errors import Forbidden, InvalidField, NotFound
from cloudsite.core.policy import Caller, Policy
from cloudsite.core.policy.rows import Cases, flags, owners, permitted
from cloudsite.core.quotas.engine import Standing
from cloudsite.images import policies
from cloudsite.images.drivers import files
from cloudsite.images.models import Image, Member, MemberStatus, Status, Visibility
from cloudsite.images.store import images, quotas

_OPEN = (Visibility.PUBLIC, Visibility.COMMUNITY)
_COMPARISONS = ("gt", "gte", "lt", "lte", "eq", "neq")


@dataclass(frozen=True)
class Search:
    columns: Q = field(default_factory=Q)
    visibility: str | None = None
    """Or "all". With none, other projects' community images are left out."""
    tags: frozenset[str] = frozenset()
    properties: Mapping[str, str] = field(default_factory=dict)
    member_status: str = MemberStatus.ACCEPTED
    """Or "all". It narrows only the images that other projects share with the caller's."""

    def keeps(self, image: Image) -> bool:
        return self.tags <= set(image.tags) and self.properties.items() <= image.properties.items()


def search(caller: Caller, wanted: Search, paging: Paging) -> Page[Image]:
    keep = wanted.keeps if wanted.tags or wanted.properties else None
    rows = listed(caller, wanted.visibility, wanted.member_status).filter(wanted.columns)
    return page(rows, paging, markers=_visible(caller), keep=keep)


def listed(
    caller: Caller, visibility: str | None = None, member_status: str = MemberStatus.ACCEPTED
) -> QuerySet[Image]:
    """Another project's community images are listed only when asked for."""
    caller.require(policies.LIST)
    rows = _visible(caller, member_status).exclude(status=Status.DELETED)
    if visibility is None:
        return rows.filter(_own(caller) | ~Q(visibility=Visibility.COMMUNITY))
    return rows if visibility == "all" else rows.filter(visibility=visibility)


def _visible(caller: Caller, member_status: str = "all") -> QuerySet[Image]:
    rows = Image.objects.filter(_shown_to(caller))
    if caller.may(policies.ALL_PROJECTS):
        return rows
    return rows.filter(_own(caller) | Q(visibility__in=_OPEN) | _shared_with(caller, member_status))


def _shared_with(caller: Caller, member_status: str = "all") -> Q:
    rows = Member.objects.filter(project_id=caller.project_id or "")
    rows = rows if member_status == "all" else rows.filter(status=member_status)
    return Q(visibility=Visibility.SHARED, pk__in=rows.values("image"))


def _own(caller: Caller) -> Q:
    return Q(owner=caller.project_id) if caller.project_id else filters.NOTHING


def _shown_to(caller: Caller) -> Q:
    if not policies.SHOW.is_overridden:  # The default is the same for every image.
        return Q()
    keys: dict[str, Cases] = {
        "project_id": owners(caller, "owner"),
        "visibility": {each: Q(visibility=each) for each in Visibility.values},
        "protected": flags("protected"),
        "member_id": {caller.project_id or "nobody": _shared_with(caller), None: ~_shared_with(caller)},
    }
    return permitted(caller, policies.SHOW, keys) or filters.NOTHING


def data(caller: Caller, image: Image) -> Path | None:
    """None until the image has some."""
    caller.require(policies.DOWNLOAD, **policies.target(image))
    if image.status == Status.DEACTIVATED and not caller.may(
        policies.DOWNLOAD_DEACTIVATED, **policies.target(image)
    ):
        raise Forbidden("The requested image has been deactivated. Image data download is forbidden.")
    return (
        None
        if image.size is None or image.status == Status.UPLOADING
        else files.path(image.id, image.upload_id)
    )


def usage(caller: Caller) -> dict[str, Standing]:
    caller.require(policies.USAGE, project_id=caller.project)
    return quotas.QUOTAS.standings(caller.project)


def find(caller: Caller, image_id: str) -> Image | None:
    image = images.find(image_id)
    if image is None or image.visibility in _OPEN or caller.may(policies.ALL_PROJECTS):
        return image
    if image.owner is not None and image.owner == caller.project_id:
        return image
    if (
        image.visibility == Visibility.SHARED
        and image.members.filter(project_id=caller.project_id or "").exists()
    ):
        image.member_id = caller.project_id
        return image
    return None


def get(caller: Caller, image_id: str) -> Image:
    image = find(caller, image_id)
    if image is None:
        raise images.missing(image_id)
    caller.require(policies.SHOW, **policies.target(image))
    return image


def members(caller: Caller, image_id: str, policy: Policy = policies.LIST_MEMBERS) -> QuerySet[Member]:
    """Oldest first. A project that is one sees only itself."""
    image = get(caller, image_id)
    caller.require(policy, **policies.target(image))
    require_shared(image)
    rows = image.members.order_by("pk")
    return rows.filter(project_id=image.member_id) if image.member_id else rows


def member(caller: Caller, image_id: str, project_id: str, policy: Policy = policies.SHOW_MEMBER) -> Member:
    if found := members(caller, image_id, policy).filter(project_id=project_id).first():
        return found
    raise NotFound(f"Project {project_id[:255]} is not a member of image {image_id}.")


def require_shared(image: Image) -> None:
    if image.visibility != Visibility.SHARED:
        raise Forbidden("Only shared images have members. Set the image's visibility to shared first.")


def _one_of(name: str, texts: Sequence[str]) -> Q:
    wanted = [texts[-1].removeprefix("eq:")]
    if texts[-1].startswith("in:"):
        try:
            wanted = next(csv.reader([texts[-1][3:]], strict=True), [])
        except csv.Error:
            raise InvalidField(
                name, "After in: come values with commas between, quoted if need be."
            ) from None
    return Q((f"{name}__in", list(filter(values.looks_like_uuid, wanted)) if name == "id" else wanted))


def _times(name: str, texts: Sequence[str]) -> Q:
    return Q(*(_compare(name, text) for text in texts[:10]))


def _compare(name: str, text: str) -> Q:
    operator, _, rest = text.partition(":")
    if operator not in _COMPARISONS:
        operator, rest = "eq", text
    moment = values.time(name, rest, "It must be an ISO 8601 time, perhaps after gt:, lt: or the like.")
    if operator in ("eq", "neq"):
        within = filters.in_second(name, moment)
        return within if operator == "eq" else ~within
    return Q((f"{name}__{operator}", moment.replace(microsecond=999_999 if operator in ("gt", "lte") else 0)))


FILTERS: dict[str, filters.Filter] = {
    **dict.fromkeys(("id", "name", "status", "disk_format", "container_format"), _one_of),
    **dict.fromkeys(("created_at", "updated_at"), _times),
    **{name: filters.equal(name) for name in ("owner", "checksum", "os_hash_value")},
    **{name: filters.number(name, values.INT64) for name in ("size", "virtual_size", "min_ram", "min_disk")},
    "size_min": filters.number("size__gte", values.INT64),
    "size_max": filters.number("size__lte", values.INT64),
    "protected": filters.flag("protected"),
}


def conditions(asked: filters.Parameters, *, hidden: bool) -> Q:
    """A search's `columns`, by Glance's parameters."""
    return Q(os_hidden=hidden) & filters.matching(FILTERS, asked)


def needing(
    min_ram: int, min_disk: int, *, name: str | None, statuses: Sequence[str] | None, since: datetime | None
) -> Q:
    """A search's `columns`, by the parameters of Nova's proxy. None is any."""
    optional = {"name": name, "status__in": statuses, "updated_at__gte": since}
    given = {lookup: value for lookup, value in optional.items() if value is not None}
    return Q(min_ram__gte=min_ram, min_disk__gte=min_disk, **given)
