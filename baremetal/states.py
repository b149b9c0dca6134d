"""The states of nodes and allocations, and the one table of how a node moves between them."""

from dataclasses import dataclass
from enum import StrEnum


class Provision(StrEnum):
    ENROLL = "enroll"
    VERIFYING = "verifying"
    MANAGEABLE = "manageable"
    INSPECTING = "inspecting"
    INSPECT_FAILED = "inspect failed"
    CLEANING = "cleaning"
    CLEAN_FAILED = "clean failed"
    ADOPTING = "adopting"
    ADOPT_FAILED = "adopt failed"
    AVAILABLE = "available"
    DEPLOYING = "deploying"
    DEPLOY_FAILED = "deploy failed"
    ACTIVE = "active"
    DELETING = "deleting"
    ERROR = "error"


class Verb(StrEnum):
    MANAGE = "manage"
    INSPECT = "inspect"
    CLEAN = "clean"
    PROVIDE = "provide"
    ADOPT = "adopt"
    DEPLOY = "active"
    REBUILD = "rebuild"
    TEAR_DOWN = "deleted"
    ABORT = "abort"
    RESCUE = "rescue"
    UNRESCUE = "unrescue"


class Power(StrEnum):
    ON = "power on"
    OFF = "power off"


class PowerAction(StrEnum):
    ON = "power on"
    OFF = "power off"
    REBOOT = "rebooting"
    SOFT_OFF = "soft power off"
    SOFT_REBOOT = "soft rebooting"

    @property
    def is_soft(self) -> bool:
        return self in (PowerAction.SOFT_OFF, PowerAction.SOFT_REBOOT)

    @property
    def outcome(self) -> Power:
        return Power.OFF if self in (PowerAction.OFF, PowerAction.SOFT_OFF) else Power.ON


class Fault(StrEnum):
    POWER = "power failure"
    CLEAN = "clean failure"
    RESCUE_ABORT = "rescue abort failure"
    RESTORED = "restored"


class Erasure(StrEnum):
    METADATA = "metadata"
    EVERYTHING = "everything"


class AllocationState(StrEnum):
    ALLOCATING = "allocating"
    ACTIVE = "active"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class Work:
    """What a node goes through in an intermediate state, such as deploying."""

    kind: str
    on_failure: Provision


@dataclass(frozen=True, slots=True)
class Move:
    to: Provision
    through: Provision | None = None
    """None for a move that needs no hardware, and so is made at once."""


_P = Provision

WORK = {
    _P.VERIFYING: Work("baremetal.verify", _P.ENROLL),
    _P.ADOPTING: Work("baremetal.verify", _P.ADOPT_FAILED),
    _P.INSPECTING: Work("baremetal.inspect", _P.INSPECT_FAILED),
    _P.CLEANING: Work("baremetal.clean", _P.CLEAN_FAILED),
    _P.DEPLOYING: Work("baremetal.deploy", _P.DEPLOY_FAILED),
    _P.DELETING: Work("baremetal.tear_down", _P.ERROR),
}

_MANAGE = Move(_P.MANAGEABLE)
_INSPECT = Move(_P.MANAGEABLE, _P.INSPECTING)
_ADOPT = Move(_P.ACTIVE, _P.ADOPTING)
_DEPLOY = Move(_P.ACTIVE, _P.DEPLOYING)
_TEAR_DOWN = Move(_P.AVAILABLE, _P.DELETING)

MOVES: dict[str, dict[Verb, Move]] = {
    _P.ENROLL: {Verb.MANAGE: Move(_P.MANAGEABLE, _P.VERIFYING)},
    _P.MANAGEABLE: {
        Verb.PROVIDE: Move(_P.AVAILABLE, _P.CLEANING),
        Verb.CLEAN: Move(_P.MANAGEABLE, _P.CLEANING),
        Verb.INSPECT: _INSPECT,
        Verb.ADOPT: _ADOPT,
    },
    _P.INSPECT_FAILED: {Verb.MANAGE: _MANAGE, Verb.INSPECT: _INSPECT},
    _P.CLEAN_FAILED: {Verb.MANAGE: _MANAGE},
    _P.ADOPT_FAILED: {Verb.MANAGE: _MANAGE, Verb.ADOPT: _ADOPT},
    _P.AVAILABLE: {Verb.MANAGE: _MANAGE, Verb.DEPLOY: _DEPLOY},
    _P.DEPLOY_FAILED: {Verb.DEPLOY: _DEPLOY, Verb.REBUILD: _DEPLOY, Verb.TEAR_DOWN: _TEAR_DOWN},
    _P.ACTIVE: {Verb.REBUILD: _DEPLOY, Verb.TEAR_DOWN: _TEAR_DOWN},
    _P.ERROR: {Verb.REBUILD: _DEPLOY, Verb.TEAR_DOWN: _TEAR_DOWN},
}

IN_USE = frozenset({_P.ACTIVE, *WORK})
"""Outside maintenance, a node in one of these keeps its allocation and its driver."""

DELETABLE = frozenset({_P.ENROLL, _P.MANAGEABLE, _P.AVAILABLE, _P.ADOPT_FAILED})
