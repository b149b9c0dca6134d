"""A machine's disks as its agent finds them: which one an image goes to, and which are erased.

Cloudsite makes both choices and tells the agent the result, so that it can check the agent's work.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from baremetal import fields
from cloudsite.core import conditions

GIB = 2**30
SMALLEST_UNHINTED_ROOT = 4 * GIB
MOST_SKIPPED = 100

_TEXT_HINTS = (
    *("name", "model", "vendor", "serial", "wwn", "wwn_with_extension", "wwn_vendor_extension"),
    *("hctl", "by_path", "tran"),
)
_SIZE = re.compile(r"((=|==|!=|[<>]=?) +)?[0-9]+|(<or> +[0-9]+ *)+")
_SAN_TRANSPORTS = ("fc", "fcoe", "iscsi")

Hints = Mapping[str, Any]

ON_SAN: tuple[Hints, ...] = (
    *({"tran": transport} for transport in _SAN_TRANSPORTS),
    *({"by_path": f"<in> -{transport}-"} for transport in _SAN_TRANSPORTS),
    {"name": "<in> /dev/dm-"},  # One with several paths.
)
"""Disks that other machines may be using."""


@dataclass(frozen=True, slots=True)
class Disk:
    name: str
    """Such as /dev/sda. It may differ from one boot to the next."""
    size: int
    """Bytes."""
    rotational: bool = False
    model: str | None = None
    vendor: str | None = None
    serial: str | None = None
    wwn: str | None = None
    wwn_with_extension: str | None = None
    wwn_vendor_extension: str | None = None
    hctl: str | None = None
    by_path: str | None = None
    tran: str | None = None

    def __str__(self) -> str:
        return f"{self.name} ({self.size / GIB:.1f} GiB{f', serial {self.serial}' if self.serial else ''})"

    @property
    def is_software_raid(self) -> bool:
        return self.name.startswith("/dev/md")

    @property
    def identity(self) -> tuple[str | None, str | None, int]:
        return self.wwn_with_extension or self.wwn, self.serial, self.size

    def matches(self, hints: Hints) -> bool:
        return all(self._meets(name, hint) for name, hint in hints.items())

    def _meets(self, name: str, hint: object) -> bool:
        if name == "rotational":
            return self.rotational == fields.boolean(hint)
        value = str(self.size // GIB) if name == "size" else getattr(self, name)
        return bool(value) and conditions.matches(_condition(hint), _word(value))


def check_hints(hints: object, where: str) -> None:
    """Raises a `ValueError` that names the fault."""
    if not (isinstance(hints, dict) and hints):
        raise ValueError(f'{where} must be an object such as {{"serial": "S4EWNX0R"}}.')
    for name, hint in hints.items():
        if name not in (known := ("size", "rotational", *_TEXT_HINTS)):
            raise ValueError(f"{where} has no hint {fields.quoted(name)}. There are: {', '.join(known)}.")
        try:
            _check_hint(name, hint)
        except ValueError as error:
            raise ValueError(f"{where}.{name}: {error}") from None


def skip_list(properties: Mapping[str, Any]) -> list[Hints]:
    listed = properties.get("skip_block_devices") or []
    if not (isinstance(listed, list) and len(listed) <= MOST_SKIPPED):
        raise ValueError(f"properties.skip_block_devices must be a list of at most {MOST_SKIPPED} hints.")
    for hints in listed:
        check_hints(hints, "An entry of properties.skip_block_devices")
    return listed


def root_hints(properties: Mapping[str, Any], instance_info: Mapping[str, Any]) -> Hints:
    """The instance's come first."""
    for field, values in (("instance_info", instance_info), ("properties", properties)):
        if hints := values.get("root_device"):
            check_hints(hints, f"{field}.root_device")
            return dict(hints)
    return {}


def usable(disks: Sequence[Disk], skipped: Sequence[Hints]) -> list[Disk]:
    """Those that may be written and erased."""
    return [disk for disk in disks if not any(map(disk.matches, (*ON_SAN, *skipped)))]


def root(disks: Sequence[Disk], hints: Hints) -> Disk | None:
    """The smallest that matches. A software RAID may hold a tenant's data, so a hint must name it."""
    disks = [disk for disk in disks if "name" in hints or not disk.is_software_raid]
    fitting = [d for d in disks if (d.matches(hints) if hints else d.size >= SMALLEST_UNHINTED_ROOT)]
    return min(fitting, key=lambda disk: (disk.size, disk.name), default=None)


def missing(known: Sequence[Disk], found: Sequence[Disk]) -> list[Disk]:
    left, gone = Counter(disk.identity for disk in found), []
    for disk in known:
        left[disk.identity] -= 1
        if left[disk.identity] < 0:
            gone.append(disk)
    return gone


def listed(disks: Sequence[Disk]) -> str:
    """For a message."""
    return ", ".join(map(str, disks[:8])) + (f" and {len(disks) - 8} more" if len(disks) > 8 else "")


def _check_hint(name: str, hint: object) -> None:
    if name == "rotational":
        fields.boolean(hint)
        return
    text = fields.text(255, 1)(str(hint).strip() if isinstance(hint, str) or type(hint) is int else hint)
    if problem := conditions.problem(text.lower()):
        raise ValueError(problem)
    if name == "size" and not _SIZE.fullmatch(text):
        raise ValueError('It must be a number of GiB, or a condition such as ">= 100".')
    sign = text.lower().split()[0]
    if sign not in conditions.OPERATORS and sign.startswith(tuple(conditions.OPERATORS)):
        raise ValueError("A space must follow its operator.")
    if name != "size" and sign in conditions.OF_NUMBERS:
        raise ValueError(f"{sign} compares numbers. Text is compared with s== and its like.")


def _condition(hint: object) -> str:
    """A model's name has spaces, which would otherwise end the value."""
    sign, *rest = str(hint).lower().split(maxsplit=1)
    if sign not in conditions.OPERATORS:
        return _word(str(hint))
    operands = rest[0].split() if sign == "<all-in>" else rest[0].split("<or>")
    return f"{sign} {(' <or> ' if sign == '<or>' else ' ').join(map(_word, operands))}"


def _word(text: str) -> str:
    return quote(text.strip().lower())
