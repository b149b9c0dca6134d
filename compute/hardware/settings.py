"""The settings of one flavor and one image, as typed values that know where they came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from cloudsite.core.errors import BadRequest
from cloudsite.core.values import BOOLEANS
from compute.hardware.keys import Key, Source

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Setting:
    source: Source
    name: str
    text: str

    def __str__(self) -> str:
        kind = "extra spec" if self.source is Source.FLAVOR else "property"
        return f"{self.source}'s {kind} {self.name[:255]}={self.text[:64]}"

    @property
    def word(self) -> str:
        return self.text.strip().lower()

    def refusal(self, cause: str) -> BadRequest:
        return BadRequest(f"The {self} cannot be honoured. {cause}")

    def conflict(self, other: "Setting", cause: str) -> BadRequest:
        return BadRequest(f"The {self} conflicts with the {other}. {cause}")

    def one_of(self, choices: Mapping[str, T]) -> T:
        if self.word not in choices:
            raise self.refusal(f"It must be one of {', '.join(choices)}.")
        return choices[self.word]

    def boolean(self) -> bool:
        if (meant := BOOLEANS.meaning(self.word)) is None:
            raise self.refusal("It must be true or false.")
        return meant

    def number(self, least: int, most: int) -> int:
        """Zero is always allowed, and stands for no setting."""
        if re.fullmatch(r"\+?[0-9]{1,20}", self.word):
            number = int(self.word)
            if number == 0 or least <= number <= most:
                return number
        raise self.refusal(f"It must be a whole number from {least} to {most}.")


class Settings:
    """A key with a blank value counts as left out."""

    def __init__(self, extra_specs: Mapping[str, str], image_properties: Mapping[str, str]) -> None:
        self.all = {
            (source, name): Setting(source, name, text)
            for source, given in ((Source.FLAVOR, extra_specs), (Source.IMAGE, image_properties))
            for name, text in given.items()
            if text.strip()
        }

    def of(self, source: Source, key: Key) -> Setting | None:
        return self.all.get((source, key.name_in(source)))

    def get(self, key: Key) -> Setting | None:
        """The image's, or else the flavor's."""
        return self.of(Source.IMAGE, key) or self.of(Source.FLAVOR, key)

    def __getitem__(self, key: Key) -> Setting:
        if setting := self.get(key):
            return setting
        raise KeyError(key)

    def choice(self, key: Key, choices: Mapping[str, T], default: T) -> T:
        return setting.one_of(choices) if (setting := self.get(key)) else default

    def boolean(self, key: Key, *, default: bool = False) -> bool:
        return setting.boolean() if (setting := self.get(key)) else default

    def number(self, key: Key, least: int, most: int) -> int:
        return setting.number(least, most) if (setting := self.get(key)) else 0
