"""A server's states, and the one table of what may be done in each.

A server rests in a `State`. While something is being done to it, it also has a `Task`. The API shows the
two as one status.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum


class State(StrEnum):
    BUILDING = "building"
    ACTIVE = "active"
    PAUSED = "paused"
    SUSPENDED = "suspended"
    STOPPED = "stopped"
    RESIZED = "resized"
    RESCUED = "rescued"
    SHELVED = "shelved"
    SHELVED_OFFLOADED = "shelved_offloaded"
    SOFT_DELETED = "soft-delete"
    DELETED = "deleted"
    ERROR = "error"


class Task(StrEnum):
    SPAWNING = "spawning"
    POWERING_OFF = "powering-off"
    POWERING_ON = "powering-on"
    REBOOTING = "rebooting"
    REBOOTING_HARD = "rebooting_hard"
    PAUSING = "pausing"
    UNPAUSING = "unpausing"
    SUSPENDING = "suspending"
    RESUMING = "resuming"
    REBUILDING = "rebuilding"
    RESCUING = "rescuing"
    UNRESCUING = "unrescuing"
    MIGRATING = "migrating"
    RESIZING = "resize_migrating"
    RESIZE_CONFIRMING = "resize_confirming"
    RESIZE_REVERTING = "resize_reverting"
    SHELVING = "shelving"
    SHELVING_OFFLOADING = "shelving_offloading"
    UNSHELVING = "unshelving"
    SNAPSHOTTING = "image_snapshot"
    ATTACHING_INTERFACE = "attaching_interface"
    DETACHING_INTERFACE = "detaching_interface"
    REFRESHING_NETWORK = "refreshing_network"
    ATTACHING_VOLUME = "attaching_volume"
    DETACHING_VOLUME = "detaching_volume"
    EXTENDING_VOLUME = "extending_volume"
    COPYING_VOLUME = "copying_volume"
    SOFT_DELETING = "soft-deleting"
    RESTORING = "restoring"
    DELETING = "deleting"
    REPAIRING = "repairing"


class Power(IntEnum):
    """What the hypervisor last said of the guest."""

    UNKNOWN = 0
    RUNNING = 1
    PAUSED = 3
    SHUTDOWN = 4
    CRASHED = 6
    SUSPENDED = 7


@dataclass(frozen=True, slots=True)
class Transition:
    action: str
    """Its name in the action log and in refusals."""
    sources: Collection[State]
    task: Task | None
    """None for a change that is made at once."""
    result: State | None = None
    """None if the server ends in the state that it began in."""
    interrupts: Collection[Task] = ()
    """The tasks that it may cut short, or with no task of its own run beside. Any other refuses it."""
    needs_host: bool = True

    def allowed(self, state: str, task: str | None) -> bool:
        return state in self.sources and (task is None or task in self.interrupts or self.waits_for(task))

    def waits_for(self, task: str | None) -> bool:
        """Whether it queues behind that task. Clients send a server's volumes all at once, as Nova allows."""
        # The request that attaches an interface answers with the port, so it cannot be left in a queue.
        if self.task in (None, Task.ATTACHING_INTERFACE) or task in self.interrupts:
            return False
        return task in _BRIEF_VOLUME_TASKS or (task in _VOLUME_TASKS and self.task in _VOLUME_TASKS)


_BRIEF_VOLUME_TASKS = {Task.ATTACHING_VOLUME, Task.DETACHING_VOLUME, Task.EXTENDING_VOLUME}
_VOLUME_TASKS = {*_BRIEF_VOLUME_TASKS, Task.COPYING_VOLUME}
_UNDELETED = frozenset(State) - {State.DELETED}
_ON_A_HOST = {State.ACTIVE, State.STOPPED, State.PAUSED, State.SUSPENDED, State.ERROR}
_HEALTHY = _ON_A_HOST - {State.ERROR}
_UP_OR_DOWN = {State.ACTIVE, State.STOPPED}
_PLUGGABLE = {State.ACTIVE, State.STOPPED, State.PAUSED}
_SHELVED = {State.SHELVED, State.SHELVED_OFFLOADED}
_ALL_BUT_DELETING = frozenset(Task) - {Task.DELETING}
_REBOOTS = {Task.REBOOTING, Task.REBOOTING_HARD}
HALTING = {Task.POWERING_OFF, Task.PAUSING, Task.SUSPENDING}
STARTING = {*_REBOOTS, Task.POWERING_ON, Task.UNPAUSING, Task.RESUMING}
_POWER_TASKS = HALTING | STARTING
_RESCUE_TASKS = {Task.RESCUING, Task.UNRESCUING}
_RESCUED_TOO = {*_ON_A_HOST, State.RESCUED}

CREATE = Transition("create", {State.BUILDING}, Task.SPAWNING, State.ACTIVE)
START = Transition("start", {State.STOPPED}, Task.POWERING_ON, State.ACTIVE)
STOP = Transition("stop", {State.ACTIVE, State.ERROR}, Task.POWERING_OFF, State.STOPPED)
SOFT_REBOOT = Transition("reboot", {State.ACTIVE}, Task.REBOOTING, State.ACTIVE)
HARD_REBOOT = Transition("reboot", _ON_A_HOST, Task.REBOOTING_HARD, State.ACTIVE, interrupts=_REBOOTS)
SUSPEND = Transition("suspend", {State.ACTIVE}, Task.SUSPENDING, State.SUSPENDED)
RESUME = Transition("resume", {State.SUSPENDED}, Task.RESUMING, State.ACTIVE)
PAUSE = Transition("pause", {State.ACTIVE}, Task.PAUSING, State.PAUSED)
UNPAUSE = Transition("unpause", {State.PAUSED}, Task.UNPAUSING, State.ACTIVE)
LIVE_MIGRATE = Transition("live-migration", {State.ACTIVE, State.PAUSED}, Task.MIGRATING)
SOFT_DELETE = Transition("delete", _RESCUED_TOO, Task.SOFT_DELETING, State.SOFT_DELETED)
RESTORE = Transition("restore", {State.SOFT_DELETED}, Task.RESTORING, State.ACTIVE)
DELETE = Transition("delete", _UNDELETED, Task.DELETING, State.DELETED, frozenset(Task), needs_host=False)

UPDATE = Transition("update", _UNDELETED, None, interrupts=_ALL_BUT_DELETING, needs_host=False)
LOCK = Transition("lock", _UNDELETED, None, interrupts=_ALL_BUT_DELETING, needs_host=False)
UNLOCK = Transition("unlock", _UNDELETED, None, interrupts=_ALL_BUT_DELETING, needs_host=False)
ADD_SECURITY_GROUP = replace(UPDATE, action="addSecurityGroup")
REMOVE_SECURITY_GROUP = replace(UPDATE, action="removeSecurityGroup")
SET_METADATA = Transition("update metadata", _HEALTHY, None, interrupts=_ALL_BUT_DELETING)
SET_TAGS = Transition("update tags", _HEALTHY, None, interrupts=_ALL_BUT_DELETING)
RESET_TO_ACTIVE = Transition("resetState", _ON_A_HOST, None, State.ACTIVE)
RESET_TO_ERROR = Transition("resetState", _RESCUED_TOO, None, State.ERROR, needs_host=False)

REBUILD = Transition("rebuild", {*_UP_OR_DOWN, State.ERROR}, Task.REBUILDING)
RESCUE = Transition("rescue", {*_UP_OR_DOWN, State.ERROR}, Task.RESCUING, State.RESCUED)
UNRESCUE = Transition("unrescue", {State.RESCUED}, Task.UNRESCUING, State.ACTIVE)
SNAPSHOT = Transition("createImage", _HEALTHY, Task.SNAPSHOTTING)
BACKUP = Transition("createBackup", _HEALTHY, Task.SNAPSHOTTING)
ATTACH_INTERFACE = Transition("attach_interface", _PLUGGABLE, Task.ATTACHING_INTERFACE)
DETACH_INTERFACE = Transition("detach_interface", _PLUGGABLE, Task.DETACHING_INTERFACE)
REFRESH_NETWORK = Transition("injectNetworkInfo", _HEALTHY, Task.REFRESHING_NETWORK)

ATTACH_VOLUME = Transition("attach_volume", _PLUGGABLE | _SHELVED, Task.ATTACHING_VOLUME, needs_host=False)
DETACH_VOLUME = Transition("detach_volume", _PLUGGABLE | _SHELVED, Task.DETACHING_VOLUME, needs_host=False)
UPDATE_VOLUME = replace(UPDATE, action="update volume attachment")
EXTEND_VOLUME = Transition("extend_volume", _UNDELETED, Task.EXTENDING_VOLUME, needs_host=False)
COPY_VOLUME = Transition("copy_volume", _UNDELETED, Task.COPYING_VOLUME, needs_host=False)

RESIZE = Transition("resize", _UP_OR_DOWN, Task.RESIZING, State.RESIZED)
COLD_MIGRATE = Transition("migrate", _UP_OR_DOWN, Task.RESIZING, State.RESIZED)
CONFIRM_RESIZE = Transition("confirmResize", {State.RESIZED}, Task.RESIZE_CONFIRMING, State.ACTIVE)
REVERT_RESIZE = Transition("revertResize", {State.RESIZED}, Task.RESIZE_REVERTING, State.ACTIVE)
EVACUATE = Transition("evacuate", _RESCUED_TOO, Task.REBUILDING, interrupts=_POWER_TASKS | _RESCUE_TASKS)
SHELVE = Transition("shelve", _HEALTHY, Task.SHELVING, State.SHELVED)
OFFLOAD = Transition("shelveOffload", {State.SHELVED}, Task.SHELVING_OFFLOADING, State.SHELVED_OFFLOADED)
UNSHELVE = Transition("unshelve", _SHELVED, Task.UNSHELVING, State.ACTIVE, needs_host=False)

UNKNOWN = "UNKNOWN"
"""The status of a server whose cell is down."""

STATUS_AT_REST: dict[str, str] = {
    State.BUILDING: "BUILD",
    State.ACTIVE: "ACTIVE",
    State.PAUSED: "PAUSED",
    State.SUSPENDED: "SUSPENDED",
    State.STOPPED: "SHUTOFF",
    State.RESIZED: "VERIFY_RESIZE",
    State.RESCUED: "RESCUE",
    State.SHELVED: "SHELVED",
    State.SHELVED_OFFLOADED: "SHELVED_OFFLOADED",
    State.SOFT_DELETED: "SOFT_DELETED",
    State.DELETED: "DELETED",
    State.ERROR: "ERROR",
}
STATUS_DURING: dict[str | None, str] = {
    Task.REBOOTING: "REBOOT",
    Task.REBOOTING_HARD: "HARD_REBOOT",
    Task.REBUILDING: "REBUILD",
    Task.MIGRATING: "MIGRATING",
    Task.RESIZING: "RESIZE",
    Task.RESIZE_REVERTING: "REVERT_RESIZE",
}
"""The tasks that show in place of the state."""


def status(state: str, task: str | None) -> str:
    """A state that only a newer release knows reads as UNKNOWN."""
    return STATUS_DURING.get(task) or STATUS_AT_REST.get(state, UNKNOWN)
