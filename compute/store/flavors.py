"""Write flavors, their extra specs and the projects that may use them."""

from collections.abc import Iterable, Mapping

from django.db import IntegrityError
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, NotFound
from compute.models import Flavor


def create(flavor: Flavor) -> Flavor:
    try:
        with transaction(CONTROL):
            flavor.save(force_insert=True)
    except IntegrityError:
        name_is_taken = Flavor.objects.filter(name=flavor.name).exists()
        clash = f"name {flavor.name}" if name_is_taken else f"ID {flavor.flavorid}"
        raise Conflict(f"Flavor with {clash} already exists.") from None
    return flavor


def create_missing(flavors: Iterable[Flavor]) -> None:
    Flavor.objects.bulk_create(flavors, ignore_conflicts=True)


def hold(flavorid: str) -> None:
    """Lock its row until the transaction ends. Do so before reading a flavor that is to be changed."""
    list(Flavor.objects.filter(flavorid=flavorid).select_for_update().values_list("pk"))


def change(flavor: Flavor, **fields: str | Mapping[str, str] | None) -> Flavor:
    vars(flavor).update(fields, updated_at=timezone.now())
    flavor.save(update_fields=[*fields, "updated_at"])
    return flavor


def delete(flavor: Flavor) -> None:
    flavor.delete()


def grant(flavor: Flavor, project_id: str) -> list[str]:
    if not flavor.access.get_or_create(project_id=project_id)[1]:
        raise Conflict(f"Flavor access already exists for flavor {flavor.flavorid} and project {project_id}.")
    return projects_granted(flavor)


def revoke(flavor: Flavor, project_id: str) -> list[str]:
    if not flavor.access.filter(project_id=project_id).delete()[0]:
        raise NotFound(f"Flavor access not found for flavor {flavor.flavorid} and project {project_id}.")
    return projects_granted(flavor)


def projects_granted(flavor: Flavor) -> list[str]:
    return list(flavor.access.order_by("pk").values_list("project_id", flat=True))
