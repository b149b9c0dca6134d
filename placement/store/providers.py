"""Resource providers, and the trees that they form."""

import enum
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest
from placement import errors
from placement.models import DeletedProvider, FormerConsumer, Inventory, ResourceProvider
from placement.store import sql
from placement.store.locks import lock_providers

DELETIONS_KEPT_FOR = timedelta(days=1)


class Keep(enum.Enum):
    PARENT = enum.auto()


@dataclass(frozen=True, slots=True)
class Saved:
    uuid: str
    name: str
    generation: int
    parent: str | None
    root: str


def existing_providers(uuids: Collection[str]) -> set[str]:
    return set(ResourceProvider.objects.filter(uuid__in=uuids).values_list("uuid", flat=True))


def first_name_taken(names: Collection[str]) -> str | None:
    """One of these names that a provider has, if any has."""
    return ResourceProvider.objects.filter(name__in=names).values_list("name", flat=True).first()


def children(uuid: str) -> list[str]:
    return list(
        ResourceProvider.objects.filter(parent__uuid=uuid).order_by("id").values_list("uuid", flat=True)
    )


def create(uuid: str, name: str, parent: str | None = None) -> Saved:
    refusal = f'Unable to create resource provider "{name}", {uuid}'
    if parent == uuid:
        raise BadRequest(f"{refusal}: parent provider UUID cannot be same as UUID.")
    try:
        with transaction(CONTROL, savepoint=True):
            above = lock_providers([parent]).get(parent) if parent else None
            if parent and not above:
                raise BadRequest(f"{refusal}: parent provider UUID does not exist.")
            ResourceProvider.objects.create(
                uuid=uuid, name=name, parent_id=above.id if above else None, revision=_revision()
            )
            return Saved(uuid, name, 0, parent, [uuid, *_lineage(parent)][-1])
    except IntegrityError:
        raise _duplicate(uuid, name) from None


def update(uuid: str, name: str, parent: str | Keep | None, *, may_reparent: bool) -> Saved:
    """Rename a provider, or move it with all below it. Its generation stays as it is."""
    refusal = f"Unable to save resource provider {uuid}"
    try:
        with transaction(CONTROL, savepoint=True):
            # Two moves that would close a loop between them each lock a provider of the other's.
            ancestors = [] if parent is Keep.PARENT else _lineage(parent)
            locked = lock_providers([uuid, *ancestors])
            if uuid not in locked:
                raise errors.NoSuchProvider(uuid)
            old_ancestors = _lineage(uuid)[1:]
            if parent is Keep.PARENT:
                ancestors = old_ancestors
            elif parent and not ancestors:
                raise BadRequest(f"{refusal}: parent provider UUID does not exist.")
            elif old_ancestors and old_ancestors[0] != parent and not may_reparent:
                change = "re-parenting" if parent else "un-parenting"
                raise BadRequest(f"{refusal}: {change} a provider is not currently allowed.")
            elif uuid in ancestors:
                raise BadRequest(f"{refusal}: creating loop in the provider tree is not allowed.")
            elif ancestors != _lineage(parent) or not locked.keys() >= set(ancestors):
                # One that was deleted and made again looks the same, but is not locked.
                raise errors.GenerationConflict(f"{refusal}: its new parent just moved. Try again.")
            if ResourceProvider.objects.filter(name=name).exclude(uuid=uuid).exists():
                raise _duplicate(None, name)
            row = ResourceProvider.objects.filter(uuid=uuid)
            if parent is Keep.PARENT:
                row.update(name=name)
            else:
                row.update(name=name, parent_id=locked[parent].id if parent else None)
            above = ancestors[0] if ancestors else None
            return Saved(uuid, name, locked[uuid].generation, above, [uuid, *ancestors][-1])
    except IntegrityError:
        raise _duplicate(None, name) from None


def delete(uuid: str) -> None:
    with transaction(CONTROL):
        provider = lock_providers([uuid]).get(uuid)
        if provider is None:
            raise errors.NoSuchProvider(uuid, " for delete")
        if ResourceProvider.objects.filter(parent_id=provider.id).exists():
            raise errors.ProviderHasChildren(
                f"Unable to delete parent resource provider {uuid}: It has child resource providers."
            )
        if Inventory.objects.filter(provider_id=provider.id, used__gt=0).exists():
            raise errors.ProviderInUse(
                f"Unable to delete resource provider {uuid}: Resource provider has allocations."
            )
        DeletedProvider.objects.create(uuid=uuid, revision=_revision())
        ResourceProvider.objects.filter(id=provider.id).delete()
        expired = DeletedProvider.objects.filter(deleted_at__lt=timezone.now() - DELETIONS_KEPT_FOR)
        DeletedProvider.objects.filter(id__in=expired.select_for_update(skip_locked=True)).delete()
        if not ResourceProvider.objects.exists():  # No allocations that anyone has read can be written back.
            FormerConsumer.objects.all().delete()


def _revision() -> RawSQL:
    return RawSQL(sql.new_revision(), [])


def _lineage(uuid: str | None) -> list[str]:
    """A provider and its ancestors, root last. Empty if there is no such provider."""
    if uuid is None:
        return []
    rows = sql.run(
        """WITH RECURSIVE line (uuid, parent_id, depth) AS (
                SELECT uuid, parent_id, 0 FROM placement_resourceprovider WHERE uuid = %s
                UNION ALL SELECT p.uuid, p.parent_id, depth + 1
                    FROM line JOIN placement_resourceprovider p ON p.id = line.parent_id)
            SELECT uuid FROM line ORDER BY depth""",
        [uuid],
    )
    return [row[0] for row in rows]


def _duplicate(uuid: str | None, name: str) -> errors.DuplicateProvider:
    rivals = ResourceProvider.objects.filter(Q(uuid=uuid) | Q(name=name))
    taken = {value for rival in rivals.values_list("uuid", "name") for value in rival}
    clashes = [f"uuid: {uuid}"] * (uuid in taken) + [f"name: {name}"] * (name in taken)
    return errors.DuplicateProvider(
        f"Conflicting resource provider {', '.join(clashes) or 'name or uuid'} already exists."
    )
