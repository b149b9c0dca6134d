"""The writes that both the Network API's actions and Compute make. Callers have authorised them."""

import secrets
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import F
from django.utils import timezone

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.network import addresses
from cloudsite.network.models import (
    DEFAULT_GROUP,
    STAND_IN_PROJECT,
    Membership,
    Port,
    PortBinding,
    Resource,
    Rest,
    Rule,
    SecurityGroup,
)

_DEFAULT_GROUP = Prepared(
    lambda: SecurityGroup.objects.filter(
        project_id=Param("project", models.CharField()), name=DEFAULT_GROUP
    ).values_list("id", flat=True)
)


def revised() -> dict[str, Any]:
    """The columns that every update of a resource sets."""
    return {"revision_number": F("revision_number") + 1, "updated_at": timezone.now()}


def revise(row: Resource, **changes: Any) -> None:
    type(row)._default_manager.filter(pk=row.pk).update(**changes, **revised())
    row.refresh_from_db()


def new_mac() -> str:
    """Locally administered, with 40 random bits. Not fe:..., which libvirt keeps for its tap devices."""
    return "fa:" + secrets.token_bytes(5).hex(":")


def default_group(project_id: str) -> UUID:
    """The project's `default` group, made on first use: anything may leave, and members may enter."""
    if found := _DEFAULT_GROUP.first(project=project_id):
        return found
    with transaction(CONTROL):
        lock(f"default-security-group:{project_id}")
        if found := _DEFAULT_GROUP.first(project=project_id):
            return found
        group = insert_group(project_id, DEFAULT_GROUP, "Default security group")
        _allow_all(group, "ingress", remote_group=group)
        return group.id


def insert_group(project_id: str, name: str, description: str, **more: Any) -> SecurityGroup:
    group = SecurityGroup.objects.create(project_id=project_id, name=name, description=description, **more)
    _allow_all(group, "egress")
    return group


def join_groups(port_ids: Collection[UUID], group_ids: Collection[UUID]) -> None:
    rows = [Membership(port_id=port, group_id=group) for port in port_ids for group in group_ids]
    Membership.objects.bulk_create(rows, ignore_conflicts=True)


def delete_ports(port_ids: Collection[UUID]) -> None:
    """The caller has locked them. One that rests leaves a stand-in with its addresses and MAC address."""
    if not port_ids:
        return
    for port_id in set(Rest.objects.filter(port__in=port_ids).values_list("port", flat=True)):
        _leave_stand_in(Port.objects.get(pk=port_id))
    addresses.release(port_ids)
    Membership.objects.filter(port_id__in=port_ids).delete()
    Port.objects.filter(pk__in=port_ids).delete()


def _leave_stand_in(port: Port) -> None:
    """It is a port, since a process of any release gives away an address that has none."""
    Port.objects.filter(pk=port.pk).update(mac_address=new_mac())
    stand_in = Port.objects.create(
        project_id=STAND_IN_PROJECT,
        name=port.project_id,  # Whose share of the subnet its addresses count against.
        network_id=port.network_id,
        mac_address=port.mac_address,
        device_owner=STAND_IN_PROJECT,
    )
    PortBinding.objects.create(port=stand_in, host="", active=True, vnic_type="normal", profile={})
    port.addresses.update(port=stand_in)
    Rest.objects.filter(port=port).update(port=stand_in)


def _allow_all(group: SecurityGroup, direction: str, remote_group: SecurityGroup | None = None) -> None:
    Rule.objects.bulk_create(
        Rule(
            project_id=group.project_id,
            security_group=group,
            direction=direction,
            ethertype=ethertype,
            remote_group=remote_group,
        )
        for ethertype in ("IPv4", "IPv6")
    )
