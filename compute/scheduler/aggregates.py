"""Keep a server on the hosts whose aggregates meet its flavor's `aggregate_instance_extra_specs:` keys."""

from compute.hardware import aggregate_specs
from compute.models import Aggregate, RequestSpec
from compute.scheduler.decisions import Rule
from compute.store.aggregates import ZONE_KEY
from placement.service import Filter


def conditions_of(spec: RequestSpec) -> dict[str, str]:
    """A server whose flavor was never read may be anywhere, and may move anywhere."""
    return {} if spec.machine is None else aggregate_specs.conditions_in(spec.flavor.get("extra_specs", {}))


def meeting(conditions: dict[str, str]) -> Filter:
    """Each condition may be met by a different one of a host's aggregates."""
    rows = Aggregate.objects.values_list("uuid", "metadata", ZONE_KEY)
    known = {str(uuid): metadata | ({ZONE_KEY: zone} if zone else {}) for uuid, metadata, zone in rows}
    return Filter(
        tuple(
            frozenset(
                uuid
                for uuid, metadata in known.items()
                if key in metadata and aggregate_specs.is_met(condition, metadata[key])
            )
            for key, condition in conditions.items()
        )
    )


class InAggregates(Rule):
    """It only explains a refusal. The conditions are part of the request."""

    def __init__(self, conditions: dict[str, str]) -> None:
        named = ", ".join(f"{key}={condition}" for key, condition in sorted(conditions.items()))
        self.note = f"The flavor's aggregate_instance_extra_specs need a host in aggregates with {named}."
