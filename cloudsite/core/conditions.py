"""OpenStack's conditions on a value, such as `>= 100` or `<or> a <or> b`. Plain text must be equal."""

import operator
from collections.abc import Callable

# `=` means "at least", as it does in Nova.
OF_NUMBERS = {
    "=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_OF_TEXT: dict[str, Callable[[str, str], bool]] = {
    "s==": operator.eq,
    "s!=": operator.ne,
    "s<": operator.lt,
    "s<=": operator.le,
    "s>": operator.gt,
    "s>=": operator.ge,
    "<in>": operator.contains,
}
OPERATORS = {*OF_NUMBERS, *_OF_TEXT, "<or>", "<all-in>"}


def problem(condition: str) -> str | None:
    """Why nothing could meet it. It must not be blank."""
    sign, *operands = condition.split()
    if sign in OPERATORS and not operands:
        return f"A value must follow {sign}."
    if sign in OF_NUMBERS and _number(operands[0]) is None:
        return f"A number must follow {sign}. Text is compared with s== and its like."
    return None


def matches(condition: str, value: str) -> bool:
    sign, *operands = condition.split()
    if sign not in OPERATORS or not operands:
        return value == condition.strip()
    if sign == "<or>":
        return value in operands[::2]
    if sign == "<all-in>":
        return all(each in value for each in operands)
    if sign in _OF_TEXT:
        return _OF_TEXT[sign](value, operands[0])
    has, wanted = _number(value), _number(operands[0])
    return has is not None and wanted is not None and bool(OF_NUMBERS[sign](has, wanted))


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
