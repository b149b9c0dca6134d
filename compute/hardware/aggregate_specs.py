"""A flavor's `aggregate_instance_extra_specs:` keys, each a condition on the metadata of an aggregate."""

from collections.abc import Mapping

from cloudsite.core import conditions
from compute.hardware.keys import AGGREGATE_PREFIX
from compute.hardware.settings import Setting


def conditions_in(extra_specs: Mapping[str, str]) -> dict[str, str]:
    """By the key of the metadata."""
    return {
        key.removeprefix(AGGREGATE_PREFIX): condition
        for key, condition in extra_specs.items()
        if key.startswith(AGGREGATE_PREFIX) and condition.strip()
    }


def check(setting: Setting) -> None:
    """Refuse a condition that nothing could meet."""
    if problem := conditions.problem(setting.text):
        raise setting.refusal(problem)


def is_met(condition: str, metadata_value: str) -> bool:
    """The value is a list with commas, of which one item is enough."""
    return any(conditions.matches(condition, item.strip()) for item in metadata_value.split(","))
