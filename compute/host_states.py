"""A host's states, what each allows, and the one table of how a host moves between them.

A silent host may still run its guests, and only one that is known to be off cannot. So nothing that a host
holds is given away until it is fenced. The API's `state` is `up` in the first state, and `down` in the rest.
"""

from enum import StrEnum, auto


class HostState(StrEnum):
    UP = "up"
    """It answers its checks. Only in this state does it take servers."""
    UNREACHABLE = "unreachable"
    """It is silent, and its guests may be running."""
    FENCING = "fencing"
    """Its BMC has been told to cut the power."""
    FENCED = "fenced"
    """Its BMC has read "off", or an operator has forced it down. Its guests may be restarted elsewhere."""


class HostEvent(StrEnum):
    FELL_SILENT = auto()
    ANSWERED = auto()
    ANSWERED_FENCED = auto()
    FENCE_BEGAN = auto()
    FENCE_FAILED = auto()
    READ_OFF = auto()
    FORCED_DOWN = auto()
    FORCED_UP = auto()
    RESTORED = auto()


_UP, _UNREACHABLE, _FENCING, _FENCED = HostState
_E = HostEvent

TRANSITIONS: dict[HostEvent, dict[HostState, set[HostState]]] = {
    _E.FELL_SILENT: {_UP: {_UNREACHABLE}, _FENCING: {_FENCING}, _FENCED: {_FENCED}},
    _E.ANSWERED: {_UNREACHABLE: {_UP}, _FENCING: {_FENCING}, _FENCED: {_FENCED}},
    _E.ANSWERED_FENCED: {_FENCED: {_FENCED}},
    _E.FENCE_BEGAN: {_UNREACHABLE: {_FENCING}},
    _E.FENCE_FAILED: {_FENCING: {_UNREACHABLE, _UP}, _FENCED: {_FENCED}},
    _E.READ_OFF: {_FENCING: {_FENCED}, _FENCED: {_FENCED}},
    _E.FORCED_DOWN: {state: {_FENCED} for state in HostState},
    _E.FORCED_UP: {**{state: {state} for state in HostState}, _FENCED: set(HostState)},
    _E.RESTORED: {_FENCED: {_UP}},
}
"""For each event, the states in which it can happen, and those that it can lead to from there."""

MAY_RUN_GUESTS = frozenset({_UP, _UNREACHABLE})
"""A guest may be asked to start there. Whether an unreachable host obeys is for the call to find out."""


def state_of(forced_down: bool, fence: str | None, unreachable_since: object) -> HostState:
    """From the three columns of a host's row. An earlier release knows, and writes, all but `fence`."""
    if forced_down:
        return _FENCED
    if fence:
        return HostState(fence)
    return _UNREACHABLE if unreachable_since else _UP


STATE_COLUMNS = ("forced_down", "fence", "unreachable_since")
"""The arguments of `state_of`, for a query that reads no whole rows."""
