"""Every change to an image that a user can ask for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from uuid import UUID, uuid4

from cloudsite.core.errors import Forbidden, NotFound, TooLarge
from cloudsite.core.fleet import members as fleet
from cloudsite.core.policy import Caller, Policy
from cloudsite.images import policies, queries
from cloudsite.images.drivers import files
from cloudsite.images.models import Image, Member, MemberStatus, Status, Visibility
from cloudsite.images.store import images, members, uploads

MAX_PROPERTIES = 128
MAX_PROPERTY_CHARACTERS = 256 * 1024
"""Of all of an image's names and values together."""
MAX_TAGS = 128

SINCE_RELEASE = 3
"""Of staging and members. The release before would serve staged data, and hide what is shared."""
_UNCHECKED = (Status.QUEUED, Status.UPLOADING)
_TO_OPEN: dict[str, Policy] = {
    Visibility.PUBLIC: policies.PUBLICIZE,
    Visibility.COMMUNITY: policies.COMMUNITIZE,
}


@dataclass
class Attributes:
    """What users can set."""

    owner: str | None
    name: str | None = None
    visibility: str = Visibility.SHARED
    protected: bool = False
    os_hidden: bool = False
    disk_format: str | None = None
    container_format: str | None = None
    min_disk: int = 0
    min_ram: int = 0
    tags: list[str] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, image: Image) -> "Attributes":
        copy = cls(**{each.name: getattr(image, each.name) for each in fields(cls)})
        copy.tags, copy.properties = list(copy.tags), dict(copy.properties)
        return copy


def create(caller: Caller, attributes: Attributes, image_id: UUID | None = None) -> Image:
    policies.require_change(caller, policies.CREATE, Image(**vars(attributes)))
    _check(caller, attributes, Image(owner=attributes.owner))
    return images.create(Image(id=image_id or uuid4(), **vars(attributes)))


def update(caller: Caller, image_id: str, edit: Callable[[Attributes], None]) -> Image:
    """`edit` changes the attributes as they are under a lock, so concurrent edits all count."""
    with _locked(caller, image_id, policies.UPDATE) as image:
        after = Attributes.of(image)
        edit(after)
        _check(caller, after, image)
        changes = {name: value for name, value in vars(after).items() if value != getattr(image, name)}
        if changes.keys() & {"disk_format", "container_format"} and image.status not in _UNCHECKED:
            raise Forbidden(
                "Attributes disk_format and container_format can be replaced only for a queued "
                "or staged image."
            )
        if "owner" in changes and not caller.may(policies.CHANGE_OWNER, **policies.target(image)):
            raise Forbidden("Only an administrator can change an image's owner.")
        images.update(image, changes)
    return image


def add_tag(caller: Caller, image_id: str, tag: str) -> None:
    update(caller, image_id, lambda attributes: attributes.tags.append(tag))


def remove_tag(caller: Caller, image_id: str, tag: str) -> None:
    def remove(attributes: Attributes) -> None:
        if tag not in attributes.tags:
            raise NotFound(f"Image {image_id} has no tag {tag[:255]}.")
        attributes.tags.remove(tag)

    update(caller, image_id, remove)


def upload(caller: Caller, image_id: str, chunks: Iterable[bytes], *, size: int = 0) -> None:
    """With the `size` that the sender announces, an upload that cannot fit is refused before it is read."""
    image = queries.get(caller, image_id)
    policies.require_change(caller, policies.UPLOAD, image)
    uploads.receive(image.id, chunks, size=size)


def stage(caller: Caller, image_id: str, chunks: Iterable[bytes], *, size: int = 0) -> None:
    """As `upload`, but the image is not active, nor its data checked, until `import_staged`."""
    image = queries.get(caller, image_id)
    policies.require_change(caller, policies.UPLOAD, image)
    fleet.require_final(SINCE_RELEASE, "Staging an image")
    uploads.receive(image.id, chunks, size=size, staged=True)


def import_staged(caller: Caller, image_id: str) -> None:
    """A refusal leaves the data staged, so that its format can be put right."""
    with _locked(caller, image_id, policies.UPLOAD) as image:
        uploads.activate(image)


def add_member(caller: Caller, image_id: str, project_id: str) -> Member:
    with _locked(caller, image_id, policies.ADD_MEMBER) as image:
        fleet.require_final(SINCE_RELEASE, "Sharing an image")
        queries.require_shared(image)
        return members.add(image, project_id)


def answer(caller: Caller, image_id: str, project_id: str, status: MemberStatus) -> Member:
    """For the project that the image is shared with. Its owner cannot answer for it."""
    with images.locked(queries.get(caller, image_id).id):
        member = queries.member(caller, image_id, project_id, policies.ANSWER)
        if project_id != caller.project_id:
            caller.require(policies.ALL_PROJECTS)
        members.set_status(member, status)
    return member


def remove_member(caller: Caller, image_id: str, project_id: str) -> None:
    """Its servers run on, but can no longer be rebuilt from the image."""
    with _locked(caller, image_id, policies.DELETE_MEMBER) as image:
        queries.member(caller, image_id, project_id, policies.DELETE_MEMBER)
        members.remove(image, project_id=project_id)


def set_active(caller: Caller, image_id: str, active: bool) -> None:
    with _locked(caller, image_id, policies.REACTIVATE if active else policies.DEACTIVATE) as image:
        if image.status not in (Status.ACTIVE, Status.DEACTIVATED):
            raise Forbidden(f"Not allowed to deactivate or reactivate an image in status '{image.status}'.")
        images.update(image, {"status": Status.ACTIVE if active else Status.DEACTIVATED})


def delete(caller: Caller, image_id: str) -> None:
    with _locked(caller, image_id, policies.DELETE) as image:
        if image.protected:
            raise Forbidden(f"Image {image.id} is protected and cannot be deleted. Unprotect it first.")
        images.update(image, {"status": Status.DELETED, "properties": {}, "tags": []})
        members.remove(image)
    files.remove(image.id, image.upload_id)


def check_properties(after: Mapping[str, str], before: Mapping[str, str], most: int = MAX_PROPERTIES) -> None:
    """Those that were past a limit already may change, but not grow."""
    if len(after) > max(most, len(before)):
        raise TooLarge(f"An image can have at most {most} properties.")
    if _characters(after) > max(MAX_PROPERTY_CHARACTERS, _characters(before)):
        raise TooLarge(f"An image's properties can have at most {MAX_PROPERTY_CHARACTERS} characters in all.")


@contextmanager
def _locked(caller: Caller, image_id: str, policy: Policy) -> Iterator[Image]:
    with images.locked(queries.get(caller, image_id).id) as image:
        policies.require_change(caller, policy, image)
        yield image


def _check(caller: Caller, after: Attributes, before: Image) -> None:
    if after.visibility != before.visibility and after.visibility in _TO_OPEN:
        caller.require(_TO_OPEN[after.visibility], **policies.target(before))
    after.tags = list(dict.fromkeys(after.tags))
    if len(after.tags) > MAX_TAGS:
        raise TooLarge(f"An image can have at most {MAX_TAGS} tags.")
    check_properties(after.properties, before.properties)


def _characters(properties: Mapping[str, str]) -> int:
    return sum(len(name) + len(value) for name, value in properties.items())
