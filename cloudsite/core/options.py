"""Tunables. Each is declared once, beside the code it tunes, and set by `CLOUDSITE_<NAME>`."""

import math
import os
import sys
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from django.core.exceptions import ImproperlyConfigured

from cloudsite.core.errors import InvalidField
from cloudsite.core.values import BOOLEANS

T = TypeVar("T", str, int, float, bool)

declared: dict[str, "Option[Any]"] = {}


class Option(Generic[T]):
    """A setting whose type is that of its default. Read `.value` at the point of use, not at import."""

    def __init__(
        self, name: str, default: T, help: str, *, choices: Sequence[T] = (), secret: bool = False
    ) -> None:
        self.secret = secret
        self.module: str = sys._getframe(1).f_globals["__name__"]
        self.variable = f"CLOUDSITE_{name.upper()}"
        self.default: T = default
        self.help = help
        self.choices: Sequence[T] = choices
        declared[self.variable] = self

    @property
    def value(self) -> T:
        text = os.environ.get(self.variable)
        return self._parse(text) if text else self.default

    def _parse(self, text: str) -> T:
        kind: Any = type(self.default)
        try:
            value: T = BOOLEANS.parse(self.variable, text) if kind is bool else kind(text)  # type: ignore[assignment]
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(text)
        except (InvalidField, ValueError):
            expected = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
            raise ImproperlyConfigured(f"{self.variable} must be {expected}, not {text!r}.") from None
        for choice in self.choices:
            if str(choice).lower() == str(value).lower():
                return choice
        if self.choices:
            expected = ", ".join(map(str, self.choices))
            raise ImproperlyConfigured(f"{self.variable} must be one of {expected}, not {text!r}.")
        return value
