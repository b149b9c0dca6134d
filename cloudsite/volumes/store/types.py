"""Volume types, and the projects that may use a private one."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, CloudError, Conflict, NotFound, TooLarge
from cloudsite.core.options import Option
from cloudsite.volumes.errors import Missing, NotOffered
from cloudsite.volumes.models import TypeAccess, Volume, VolumeType

BUILT_IN = "__DEFAULT__"
DEFAULT = Option("default_volume_type", BUILT_IN, "The type of a volume that asks for none.")
MOST_SPECS = 128
_NOT_OFFERED = re.compile("multiattach|replication|encryption", re.IGNORECASE)


def ensure_default() -> None:
    built_in = VolumeType(name=BUILT_IN, description="Default Volume Type")
    VolumeType.objects.bulk_create([built_in], ignore_conflicts=True)


def create(new: VolumeType) -> VolumeType:
    _check_specs(new.extra_specs, {})
    with _name_taken_once(new.name):
        new.save(force_insert=True)
    return new


def update(seen: VolumeType, changes: Mapping[str, Any]) -> VolumeType:
    """Of its name, its description or whether it is public."""
    with _name_taken_once(changes.get("name", "")):
        found = lock(seen)
        if changes.get("name", found.name) != found.name or changes.get("is_public") is False:
            _require_not_default(found, "renamed or made private")
        for name, value in changes.items():
            setattr(found, name, value)
        found.save()
    return found


def edit_specs(seen: VolumeType, edit: Callable[[Mapping[str, str]], Mapping[str, str]]) -> None:
    with transaction(CONTROL):
        found = lock(seen)
        specs = dict(edit(found.extra_specs))
        _check_specs(specs, found.extra_specs)
        if specs != found.extra_specs:
            _require_unused(found, "Its extra specs chose their back ends, so make a new type.")
            VolumeType.objects.filter(pk=found.pk).update(extra_specs=specs)


def delete(seen: VolumeType) -> None:
    with transaction(CONTROL):
        found = lock(seen)
        _require_not_default(found, "deleted")
        _require_unused(found, "Delete or retype them first.")
        found.delete()


def set_access(seen: VolumeType, project_id: str, allowed: bool) -> None:
    with transaction(CONTROL):
        require_private(found := lock(seen), BadRequest)
        if allowed:
            if not TypeAccess.objects.get_or_create(type=found, project_id=project_id)[1]:
                raise Conflict(f"Project {project_id} already has access to the volume type {found.name}.")
        elif not found.access.filter(project_id=project_id).delete()[0]:
            raise NotFound(f"Project {project_id} has no access to the volume type {found.name}.")


def require_private(found: VolumeType, refusal: type[CloudError]) -> None:
    if found.is_public:
        raise refusal(f"The volume type {found.name} is public, so it has no access list.")


def lock(seen: VolumeType) -> VolumeType:
    """No volume is given the type meanwhile."""
    if (found := VolumeType.objects.select_for_update(no_key=True).filter(pk=seen.pk).first()) is None:
        raise Missing("Volume type", seen.pk)
    return found


@contextmanager
def _name_taken_once(name: str) -> Iterator[None]:
    try:
        with transaction(CONTROL, savepoint=True):
            yield
    except IntegrityError:
        raise Conflict(f"Volume Type {name} already exists.") from None


def _check_specs(after: Mapping[str, str], before: Mapping[str, str]) -> None:
    if len(after) > max(MOST_SPECS, len(before)):
        raise TooLarge(f"A volume type can have at most {MOST_SPECS} extra specs.")
    for key in after:
        if found := _NOT_OFFERED.search(key):
            raise NotOffered(found[0].lower(), f"Leave out the extra spec {key}.")


def _require_not_default(found: VolumeType, change: str) -> None:
    if found.name == DEFAULT.value:
        raise BadRequest(f"The default volume type cannot be {change}. Change default_volume_type first.")


def _require_unused(found: VolumeType, remedy: str) -> None:
    if Volume.objects.filter(type=found).exists():
        raise BadRequest(f"The volume type {found.name} is in use by volumes. {remedy}")
