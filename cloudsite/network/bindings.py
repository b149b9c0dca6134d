"""Where a port is plugged in. A port has one host, in columns of its own row, which only this module uses."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone

from cloudsite.network.models import Port

UNBOUND = "unbound"
BRIDGE = "bridge"
NORMAL = "normal"


@dataclass(frozen=True, slots=True)
class Binding:
    host: str = ""
    vnic_type: str = NORMAL
    profile: dict[str, Any] = field(default_factory=dict)

    @property
    def vif_type(self) -> str:
        return BRIDGE if self.host else UNBOUND


def of(ports: Iterable[Port]) -> dict[UUID, Binding]:
    return {port.id: Binding(port.host, port.vnic_type, port.profile) for port in ports}


def on_hosts(hosts: Collection[str]) -> Q:
    """A filter for ports."""
    return Q(host__in=hosts)


def insert(port: Port, binding: Binding) -> None:
    """Store a new port together with its binding."""
    for name, value in _columns(port, binding).items():
        setattr(port, name, value)
    port.save(force_insert=True)


def replace(port: Port, binding: Binding) -> None:
    Port.objects.filter(pk=port.pk).update(**_columns(port, binding))


def move(ports: QuerySet[Port], host: str) -> None:
    """Bind the ports to `host`, or to none if it is empty."""
    ports.exclude(host=host).update(
        host=host,
        vif_type=Binding(host).vif_type,
        status=Case(When(admin_state_up=True, then=Value("ACTIVE")), default=Value("DOWN"))
        if host
        else "DOWN",
        revision_number=F("revision_number") + 1,
        updated_at=timezone.now(),
    )


def _columns(port: Port, binding: Binding) -> dict[str, Any]:
    return {
        "host": binding.host,
        "vif_type": binding.vif_type,
        "vnic_type": binding.vnic_type,
        "profile": binding.profile,
        "status": "ACTIVE" if binding.host and port.admin_state_up else "DOWN",
    }
