"""How OVN is doing, for the audit and the metrics. It reads what the workers recorded, and never asks OVN."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Min
from django.utils import timezone

from cloudsite.network import backend
from cloudsite.network.models import Change
from cloudsite.network.store import changes, ovn_state

STALE_AFTER = timedelta(seconds=60)
_UNWATCHED = "No worker has looked at it in the last minute."


@dataclass(frozen=True)
class OvnHealth:
    errors: dict[str, str]
    """For "northbound" and "southbound": why it cannot be used. Empty if it answers."""
    backlog: int
    """How many changes wait."""
    oldest_seconds: float
    refused: int
    """How many of them have been tried, and failed."""
    drift_found: int
    """How many times a resource's rows were found lost or changed, ever."""
    drift_repaired: int
    drifted_at: datetime | None


def health() -> OvnHealth | None:
    """None if the cloud does not use OVN."""
    if not backend.uses_ovn():
        return None
    state, now = ovn_state.state(), timezone.now()
    errors = {"northbound": state.northbound_error, "southbound": state.southbound_error}
    if state.reported_at is None or state.reported_at < now - STALE_AFTER:
        errors = dict.fromkeys(errors, _UNWATCHED)
    waiting = Change.objects.aggregate(
        all=Count("pk"), refused=Count("pk", filter=changes.REFUSED), oldest=Min("created_at")
    )
    age = max((now - (waiting["oldest"] or now)).total_seconds(), 0)
    drift = state.drift_found, state.drift_repaired, state.drifted_at
    return OvnHealth(errors, waiting["all"], round(age, 1), waiting["refused"], *drift)


def refusals() -> list[tuple[str, UUID, str]]:
    """The kind and id of each resource that cannot be written to OVN, and why."""
    refused = Change.objects.filter(changes.REFUSED).order_by("pk")
    return list(refused.values_list("kind", "resource_id", "error")) if backend.uses_ovn() else []
