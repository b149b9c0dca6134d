"""What the control database knows of each server: its instance mapping and its request spec.

A workflow runs in the server's cell, and its lease fences nothing here. So each of its writes names its
action, and the mapping's `revision` refuses that write once a later action has made one.
"""

from collections.abc import Collection
from uuid import UUID

from cloudsite.core.db import CONTROL, transaction, writes
from compute.models import EmbeddedFlavor, InstanceMapping, RequestSpec, Server
from compute.store import headroom, quotas


def insert(spec: RequestSpec) -> None:
    """A new server's request spec, with its mapping."""
    spec.mapping.save(force_insert=True)
    spec.save(force_insert=True)


def fence(server: str, action_id: int, *, once: bool = False) -> bool:
    """Whether this action may write. With `once` it may not if it has done so already."""
    mapping = InstanceMapping.objects.filter(uuid=server, revision__lte=action_id - 1 if once else action_id)
    return bool(mapping.update(revision=action_id))


def mark_deleting(server: UUID, action_id: int, *, leaving: bool) -> None:
    """Stop counting the server against quota. While it is `leaving`, its project's lists ask its cell."""
    unmarked = {"uuid": server, "revision__lt": action_id}
    writes.update(
        InstanceMapping, unmarked, queued_for_delete=True, leaving=leaving or None, revision=action_id
    )


def mark_deleted(server: UUID, action_id: int) -> None:
    """Stop counting the server against quota, and stop listing it while its cell is down."""
    current = {"uuid": server, "revision__lte": action_id}
    writes.update(InstanceMapping, current, queued_for_delete=True, leaving=None, revision=action_id)


def mark_restored(server: UUID, action_id: int) -> None:
    """Count a soft-deleted server against quota again. The caller holds its mapping, and has checked."""
    InstanceMapping.objects.filter(uuid=server).update(queued_for_delete=False, revision=action_id)


def count_as(server: UUID | str, *flavors: EmbeddedFlavor) -> None:
    """Count the server against quota with the largest of these sizes."""
    InstanceMapping.objects.filter(uuid=server).update(
        vcpus=max(each.vcpus for each in flavors), memory_mb=max(each.memory_mb for each in flavors)
    )


def rewrite_from(server: Server, revision: int) -> None:
    """Make its mapping, last seen at `revision`, agree with its row. It exists, so quota is not checked."""
    with transaction(CONTROL):
        quotas.QUOTAS.hold(server.project_id)
        headroom.forget(server.project_id)
        counted = {
            "cell": server.cell,
            "project_id": server.project_id,
            "user_id": server.user_id,
            "vcpus": server.size.vcpus,
            "memory_mb": server.size.memory_mb,
            "queued_for_delete": server.deleted_at is not None,
        }
        mapping, _ = InstanceMapping.objects.get_or_create(
            uuid=server.uuid, defaults=counted | {"created_at": server.created_at}
        )
        # Only a delete can have begun since, and its own write must stand.
        InstanceMapping.objects.filter(uuid=server.uuid, revision=revision).update(**counted)
        root = {"image_id": server.image_id, "boots_from_volume": server.boots_from_volume}
        asked = {**root, "availability_zone": server.pinned_zone}
        size = {"flavor": server.flavor, "machine": server.machine}
        RequestSpec.objects.update_or_create(mapping=mapping, defaults=size, create_defaults=size | asked)


def update_spec(server: UUID, **values: object) -> None:
    RequestSpec.objects.filter(pk=server).update(**values)


def delete(servers: Collection[UUID | str]) -> None:
    InstanceMapping.objects.filter(pk__in=servers).delete()
