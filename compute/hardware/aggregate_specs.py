"""A flavor's `aggregate_instance_extra_specs:` keys, each a condition on the metadata of an aggregate."""

import operator
from collections.abc import Callable, Mapping

from compute.hardware.keys import AGGREGATE_PREFIX
from compute.hardware.settings import Setting

# `=` means "at least", as it does in Nova.
_OF_NUMBERS = {"=": operator.ge, "==": operator.eq, "!=": operator.ne, ">=": operator.ge, "<=": operator.le}
_OF_TEXT: dict[str, Callable[[str, str], bool]] = {
    "s==": operator.eq,
    "s!=": operator.ne,
    "s<": operator.lt,
    "s<=": operator.le,
    "s>": operator.gt,
    "s>=": operator.ge,
    "<in>": operator.contains,
}
_OPERATORS = {*_OF_NUMBERS, *_OF_TEXT, "<or>", "<all-in>"}


def conditions_in(extra_specs: Mapping[str, str]) -> dict[str, str]:
    """By the key of the metadata."""
    return {
        key.removeprefix(AGGREGATE_PREFIX): condition
        for key, condition in extra_specs.items()
        if key.startswith(AGGREGATE_PREFIX) and condition.strip()
    }


def check(setting: Setting) -> None:
    """Refuse a condition that nothing could meet."""
    sign, *operands = setting.text.split()
    if sign in _OPERATORS and not operands:
        raise setting.refusal(f"A value must follow {sign}.")
    if sign in _OF_NUMBERS and _number(operands[0]) is None:
        raise setting.refusal(f"A number must follow {sign}. Text is compared with s== and its like.")


def is_met(condition: str, metadata_value: str) -> bool:
    """The value is a list with commas, of which one item is enough."""
    return any(_matches(condition, item.strip()) for item in metadata_value.split(","))


def _matches(condition: str, value: str) -> bool:
    sign, *operands = condition.split()
    if sign not in _OPERATORS or not operands:
        return value == condition.strip()
    if sign == "<or>":
        return value in operands[::2]
    if sign == "<all-in>":
        return all(each in value for each in operands)
    if sign in _OF_TEXT:
        return _OF_TEXT[sign](value, operands[0])
    has, wanted = _number(value), _number(operands[0])
    return has is not None and wanted is not None and bool(_OF_NUMBERS[sign](has, wanted))


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
