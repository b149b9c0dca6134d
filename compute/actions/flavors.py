"""Create and change flavors, their extra specs and who may use them."""

from collections.abc import Callable, Mapping

from django.db import IntegrityError
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.policy import Caller
from compute.models import Flavor
from compute.policies import flavors as policies
from compute.queries import flavors
from compute.queries.projects import require_project


def create(caller: Caller, flavor: Flavor) -> Flavor:
    caller.require(policies.CREATE)
    try:
        with transaction(CONTROL):
            flavor.save(force_insert=True)
    except IntegrityError:
        name_is_taken = Flavor.objects.filter(name=flavor.name).exists()
        clash = f"name {flavor.name}" if name_is_taken else f"ID {flavor.flavorid}"
        raise Conflict(f"Flavor with {clash} already exists.") from None
    return flavor


def describe(caller: Caller, flavorid: str, description: str | None) -> Flavor:
    caller.require(policies.UPDATE)
    with transaction(CONTROL):
        flavor = _locked(caller, flavorid)
        flavor.description, flavor.updated_at = description, timezone.now()
        flavor.save(update_fields=["description", "updated_at"])
    return flavor


def delete(caller: Caller, flavorid: str) -> None:
    caller.require(policies.DELETE)
    with transaction(CONTROL):
        _locked(caller, flavorid).delete()


def set_extra_specs(caller: Caller, flavorid: str, specs: Mapping[str, str]) -> None:
    """Add or replace these, and keep the others."""
    caller.require(policies.CREATE_SPECS)
    _edit_specs(caller, flavorid, lambda held: held.update(specs))


def update_extra_spec(caller: Caller, flavorid: str, key: str, value: str) -> None:
    caller.require(policies.UPDATE_SPEC)
    _edit_specs(caller, flavorid, lambda held: held.update({key: value}))


def delete_extra_spec(caller: Caller, flavorid: str, key: str) -> None:
    caller.require(policies.DELETE_SPEC)

    def drop(held: dict[str, str]) -> None:
        if held.pop(key, None) is None:
            raise NotFound(f"Flavor {flavorid} has no extra specs with key {key[:255]}.")

    _edit_specs(caller, flavorid, drop)


def grant(caller: Caller, flavorid: str, project_id: str, *, even_if_public: bool = False) -> list[str]:
    """Returns the projects that now have access."""
    caller.require(policies.GRANT)
    with transaction(CONTROL):
        flavor = _locked(caller, flavorid)
        require_project(project_id)
        if flavor.is_public and not even_if_public:
            raise Conflict("Can not add access to a public flavor.")
        if not flavor.access.get_or_create(project_id=project_id)[1]:
            raise Conflict(f"Flavor access already exists for flavor {flavorid} and project {project_id}.")
        return flavors.projects_granted(flavor)


def revoke(caller: Caller, flavorid: str, project_id: str) -> list[str]:
    """Returns the projects that still have access."""
    caller.require(policies.REVOKE)
    flavor = flavors.find(caller, flavorid)
    if not flavor.access.filter(project_id=project_id).delete()[0]:
        raise NotFound(f"Flavor access not found for flavor {flavorid} and project {project_id}.")
    return flavors.projects_granted(flavor)


def _edit_specs(caller: Caller, flavorid: str, edit: Callable[[dict[str, str]], None]) -> None:
    with transaction(CONTROL):
        flavor = _locked(caller, flavorid)
        edit(flavor.extra_specs)
        flavor.updated_at = timezone.now()
        flavor.save(update_fields=["extra_specs", "updated_at"])


def _locked(caller: Caller, flavorid: str) -> Flavor:
    list(Flavor.objects.filter(flavorid=flavorid).select_for_update().values_list("pk"))
    return flavors.find(caller, flavorid)
