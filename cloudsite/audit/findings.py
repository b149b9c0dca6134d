"""What an audit says."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum, auto

from cloudsite.network.store.ovn_health import OvnHealth


class Kind(StrEnum):
    """In the order in which one subject's faults are repaired."""

    DATABASE_BEHIND = auto()
    REVISION_AHEAD = auto()
    HOST_REMOVED = auto()
    HOST_UNMAPPED = auto()
    HOST_UNRECORDED = auto()
    VOLUME_STUCK = auto()
    DISK_UNKNOWN = auto()
    DISK_REPLACED = auto()
    DISK_MISSING = auto()
    DISK_SIZE_WRONG = auto()
    SERVER_DUPLICATED = auto()
    SERVER_MISSING = auto()
    SERVER_UNRECORDED = auto()
    STATE_OUTDATED = auto()
    SIZE_WRONG = auto()
    MAPPING_MISSING = auto()
    MAPPING_WRONG = auto()
    QUOTA_WRONG = auto()
    TASK_STUCK = auto()
    MOVE_ABANDONED = auto()
    MOVE_MISSING = auto()
    HOST_MISSING = auto()
    GUEST_ELSEWHERE = auto()
    GUEST_MISSING = auto()
    GUEST_STRAY = auto()
    GUEST_UNKNOWN = auto()
    POWER_WRONG = auto()
    CLAIM_LEAKED = auto()
    CLAIM_WRONG = auto()
    PORTS_LEAKED = auto()
    PORTS_UNUSED = auto()
    PORTS_MISSING = auto()
    BINDING_WRONG = auto()
    VOLUMES_UNUSED = auto()
    VOLUMES_MISSING = auto()
    VOLUMES_LEAKED = auto()
    USAGE_WRONG = auto()
    NODE_RESERVED = auto()
    NODE_LOCKED = auto()
    ALLOCATION_UNBACKED = auto()
    ALLOCATION_STUCK = auto()
    OVN_REFUSED = auto()
    ON_HOLD = auto()
    VOLUMES_ON_HOLD = auto()


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subject: str
    """The UUID of what is wrong, such as a server, a host, a node or a volume; or a database's name."""
    problem: str
    repair: str | None
    """What a repair would do. None if only a person can decide."""
    id: str = field(init=False)
    """A digest of the rest. A repair names it, and so does only what its preview said."""

    def __post_init__(self) -> None:
        text = f"{self.kind} {self.subject} {self.problem} {self.repair}"
        object.__setattr__(self, "id", hashlib.sha256(text.encode()).hexdigest()[:16])


@dataclass(frozen=True)
class Gap:
    """A cell, host, back end or OVN database that was not checked. Nothing that depends on it is reported."""

    kind: str
    name: str
    reason: str


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    unchecked: list[Gap]
    servers: int
    """How many were compared, deleted ones included."""
    in_flight: int
    """How many more were left out, because work on them was under way."""
    ovn: OvnHealth | None
    """None if the cloud does not use OVN."""

    @property
    def repairable(self) -> list[Finding]:
        return [each for each in self.findings if each.repair]


class Result(StrEnum):
    REPAIRED = auto()
    GONE = auto()
    """It was no longer as the preview had it, so nothing was done."""
    FAILED = auto()


@dataclass(frozen=True)
class Outcome:
    id: str
    result: Result
    reason: str = ""
    """Why it failed."""
