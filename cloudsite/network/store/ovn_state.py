"""What the workers know of OVN, in rows, so that no other process needs a connection to it."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from cloudsite.core.db.prepared import Prepared
from cloudsite.network.drivers.ovn import resources
from cloudsite.network.models import Chassis, OvnIdentity, OvnState, Router, RouterPort, Subnet
from cloudsite.network.store import changes

_ONLY = 1
"""The key of each table's one row."""
_CLOUD_ID = Prepared(lambda: OvnIdentity.objects.values_list("cloud_id", flat=True))


def cloud_id() -> UUID:
    return _CLOUD_ID.first() or OvnIdentity.objects.get_or_create(pk=_ONLY)[0].cloud_id


def state() -> OvnState:
    return OvnState.objects.filter(pk=_ONLY).first() or OvnState()


def report(**columns: Any) -> None:
    columns["reported_at"] = timezone.now()
    if not OvnState.objects.filter(pk=_ONLY).update(**columns):
        OvnState.objects.get_or_create(pk=_ONLY)
        OvnState.objects.filter(pk=_ONLY).update(**columns)


def count_drift(found: int, repaired: int) -> None:
    report(
        drift_found=F("drift_found") + found,
        drift_repaired=F("drift_repaired") + repaired,
        drifted_at=timezone.now(),
    )


def is_on_hold() -> bool:
    """Whether the control database has been restored, and so may lack resources that are in use."""
    return Subnet.objects.filter(on_hold=True).exists()


def chassis(**which: Any) -> list[resources.Chassis]:
    rows = Chassis.objects.filter(**which).values_list("name", "hostname", "physical_networks", "is_gateway")
    return [resources.Chassis(name, host, tuple(physical), gateway) for name, host, physical, gateway in rows]


def replace_chassis(gone: Collection[resources.Chassis], new: Collection[resources.Chassis]) -> None:
    """Call in a transaction. One that has changed is among both."""
    Chassis.objects.filter(name__in=[each.name for each in (*gone, *new)]).delete()
    Chassis.objects.bulk_create(Chassis(**asdict(each)) for each in new)
    if any(each.is_gateway for each in (*gone, *new)):
        changes.record(Router, RouterPort.objects.filter(is_gateway=True).values_list("router", flat=True))
