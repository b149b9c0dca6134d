"""Fence a silent host, and restart its protected servers elsewhere.

A guest must never run twice, so nothing is restarted until the host is fenced: its BMC has read "off" since
it was told to cut the power, or an operator has forced it down. A healthy host must not lose its power
either, so any doubt holds the recovery, where an operator can see why. Only a restore ends a fence, and it
waits for the evacuations that rest on it.

A fenced host that answers is not off. While it answers, it is asked which guests it runs. If it then falls
silent, it is confirmed and fenced anew, like any other.

Every step is committed: there is nothing to undo, and an operator pauses a recovery instead of cancelling it.
"""

import logging
import time
from functools import cached_property

from django.db.models import Q
from django.utils import timezone

from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import State as Ending
from cloudsite.core.operations.workflow import Next, NoDeadline, WorkClass, Workflow, step
from cloudsite.core.options import Option
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.host_states import HostEvent, HostState
from compute.models import HoldCause, Host, Recovery, RecoveryStatus, Restart, Server
from compute.states import State, Task
from compute.store import bmcs, host_states, hosts, recoveries, restore_holds
from compute.workflows import pings
from compute.workflows.restarts import Restarts

log = logging.getLogger(__name__)

CONFIRM_SECONDS = Option(
    "host_confirm_seconds", 15.0, "Seconds that a host must stay unreachable before it may be fenced."
)
FENCE_SECONDS = Option("host_fence_seconds", 30.0, 'Seconds that a BMC gets to read "off" in one attempt.')
LOOK_SECONDS = Option(
    "recovery_poll_seconds", 5.0, "Seconds between looks at a recovery that is held, or waits for room."
)
CHASSIS_SECONDS = 5.0
"""A live controller reaches a mark in OVN well within this."""
STALE_SECONDS = 60.0
"""An older reading of "off", as in a backup of the cell, says nothing about now. Nor does an older mark."""
POLL = 0.5

_VOUCH = "If you know that the host is off, force it down now."
_MEND = "so its guests may be running. Mend its libvirt, or cut its power."
_OPEN_ELSEWHERE = (Task.MIGRATING, Task.RESIZING)
"""Another host may have these servers' volumes open, and be taken for this one."""


class Held(Exception):
    def __init__(self, cause: HoldCause, detail: str) -> None:
        self.cause, self.detail = cause, detail


class RecoverHost(Workflow):
    """Its subject is the host's name, and its data holds the `recovery`'s id."""

    kind = recoveries.KIND
    work_class = WorkClass.URGENT
    allowed_seconds = NoDeadline("It waits for an operator, or for room, however long that takes.")

    @cached_property
    def recovery(self) -> Recovery:
        return Recovery.objects.get(pk=self.data["recovery"])

    def perform(self, name: str) -> Next:
        if (host := Host.objects.filter(name=self.subject).first()) is None:
            return self._call_off("The host was removed.")
        self.host = host
        try:
            return super().perform(name)
        except Held as held:
            return self._hold(held)

    @step(committed=True)
    def confirm(self) -> Next:
        host = self.host
        if host.is_fenced:
            return self.goto(self.restart)
        if host.state is HostState.FENCING:  # Its earlier operation was revoked, or its cell restored.
            return self.goto(self.cut_power)
        if host.unreachable_since is None:
            return self._call_off("The host answered again.")
        if not recoveries.concerned(self.database, [host]):
            return self._call_off("The host has no protected server left.")
        self._require_no_hold()
        self._require_fence(host)
        if operations.unfinished(self.database, kind=recoveries.RESTORE_KIND, subject=host.name).exists():
            return self.sleep(LOOK_SECONDS.value)  # It may be booting.
        silence = (timezone.now() - host.unreachable_since).total_seconds()
        if (left := max(CONFIRM_SECONDS.value - silence, self._listen_to_chassis())) > 0:
            return self.sleep(min(left, LOOK_SECONDS.value))
        self._require_closed_volumes()
        if not pings.silent_among([host]):
            return self.sleep(LOOK_SECONDS.value)  # The next check finds it too, or it is gone again.
        return self._begin_fence()

    @step(committed=True)
    def cut_power(self) -> Next:
        """Any time may have passed since the decision, if a database or every worker was away."""
        if (
            not _awaits_off(self.host)
            or restore_holds.was_restored(self.database)
            or not pings.silent_among([self.host])
        ):
            return self._end_fence()
        self.data["until"] = time.time() + FENCE_SECONDS.value
        self.fence()  # After that, so that a late worker's request has expired.
        self.data["fence"] = bmcs.begin_switching(bmcs.FENCE, self.host, until=self.data["until"])
        return self.goto(self.read_off, after=POLL / 5)

    @step(committed=True)
    def read_off(self) -> Next:
        if not _awaits_off(self.host):
            return self._end_fence()
        if (fence := bmcs.outcome(bmcs.FENCE, self.host.uuid, self.data["fence"])) is None:
            return self.sleep(POLL)
        if fence.state != Ending.DONE:
            return self._end_fence(Held(HoldCause.BMC, f"Its power was not cut. {fence.error} {_VOUCH}"))
        if time.time() > self.data["until"] + STALE_SECONDS:
            return self._end_fence()
        with self.transaction():
            if _awaits_off(host_states.locked([self.host]).get()):
                host_states.record(HostEvent.READ_OFF, [self.host])
                log.warning("Host %s is fenced: its BMC reads off", self.host.name)
            return self.goto(self.confirm)

    @step(committed=True)
    def restart(self) -> Next:
        restarts = Restarts(self, self.recovery, self.host)
        if not self.host.is_fenced:
            if restarts.account():
                return self.sleep(POLL)
            if self.host.is_down:
                return self.goto(self.confirm)
            if restarts.await_other_hosts():
                return self.sleep(LOOK_SECONDS.value)
            return self._call_off("The host is back.") if restarts.open else self._finish()
        if self.recovery.fenced_at is None:
            hosts.give_up_holdings(self.host)
            with self.transaction():
                recoveries.update(self.recovery, fenced_at=timezone.now())
        restarts.enlist()
        is_moving = restarts.account()
        if not restarts.open:
            return self._finish()
        self._require_no_hold()
        is_moving |= restarts.advance()
        with self.transaction():
            status = RecoveryStatus.RESTARTING if is_moving else RecoveryStatus.WAITING
            recoveries.update(self.recovery, status=status, hold=None, detail="")
            return self.sleep(0 if restarts.has_more else POLL if is_moving else LOOK_SECONDS.value)

    def _require_no_hold(self) -> None:
        self._require_no_pause()
        if restore_holds.was_restored(self.database):
            cause = "A database was restored from a backup, so its records may be old. Run the audit."
            raise Held(HoldCause.RESTORED_DATABASE, cause)

    def _require_no_pause(self) -> None:
        if pause := recoveries.pause_of(self.database, self.subject):
            paused = f"Recovery is paused for {'the host' if pause.host else 'its cell'}"
            raise Held(HoldCause.PAUSED, f"{paused}: {pause.reason}" if pause.reason else f"{paused}.")

    def _require_fence(self, host: Host) -> None:
        if host.silent_with_many:
            many = "More than a third of the cell's hosts fell silent together, so none of them is fenced."
            raise Held(HoldCause.MANY_SILENT, f"{many} Check the network. {_VOUCH}")
        if host.node_uuid is None:
            raise Held(HoldCause.NO_BMC, f"No BMC is linked to the host. {_VOUCH}")
        if host.bmc_is_wrong:
            raise Held(HoldCause.BMC, f"Its BMC controls another machine, so it is not used. {_VOUCH}")

    def _listen_to_chassis(self) -> float:
        """How much longer to listen. One that is alive soon reaches a mark, once that has got to it."""
        if not (self.host.chassis and network.uses_ovn()):
            return 0
        unknown = Held(HoldCause.WITNESS, f"OVN cannot say whether the host is alive. {_VOUCH}")
        since, now = str(self.host.unreachable_since), time.time()
        if (mark := self.data.get("mark", {})).get("since") != since:
            if (number := network.mark_ovn()) is None:
                raise unknown
            mark = self.data["mark"] = {"number": number, "at": now, "since": since}
        if heard := network.hears_from(self.subject, mark["number"]):
            del self.data["mark"]
            raise Held(HoldCause.WITNESS, f"OVN still hears from the host, {_MEND}")
        if heard is False:
            return float(mark.setdefault("sent_at", now) + CHASSIS_SECONDS - now)
        if now < mark["at"] + CHASSIS_SECONDS:
            return POLL
        if now > mark["at"] + STALE_SECONDS:  # A database that was rebuilt has lost it.
            del self.data["mark"]
        raise unknown

    def _require_closed_volumes(self) -> None:
        awaiting = Restart.objects.filter(finished_at=None, awaited_host=self.subject).values("server_id")
        there = Server.objects.filter(Q(host=self.subject) | Q(uuid__in=awaiting), deleted_at=None)
        there = there.exclude(task__in=_OPEN_ELSEWHERE).exclude(state=State.STOPPED, task=None)
        try:
            if volumes.has_clients([str(uuid) for uuid in there.values_list("uuid", flat=True)]):
                raise Held(HoldCause.WITNESS, f"Its volumes are still open, {_MEND}")
        except volumes.StorageError as error:
            unknown = f"The storage cannot say whether the host is alive. {error.detail} {_VOUCH}"
            raise Held(HoldCause.WITNESS, unknown) from None

    def _begin_fence(self) -> Next:
        """Asking the witnesses took time, so all that can hold it is read again."""
        with self.transaction():
            host = host_states.locked([self.host]).get()
            self._require_no_pause()
            self._require_fence(host)
            if host.unreachable_since != self.host.unreachable_since or not (
                host.is_in_doubt or host_states.record(HostEvent.FENCE_BEGAN, [host])
            ):
                return self.goto(self.confirm)
            log.warning("Host %s is being fenced", host.name)
            if self.recovery.hold != HoldCause.BMC:  # That alert stands through every further attempt.
                recoveries.update(self.recovery, hold=None, detail="")
            recoveries.update(self.recovery, status=RecoveryStatus.FENCING)
            self.data.pop("mark", None)
            return self.goto(self.cut_power)

    def _end_fence(self, failure: Held | None = None) -> Next:
        """With no `failure`, the decision is taken afresh."""
        with self.transaction():
            if host_states.locked([self.host]).get().fence == HostState.FENCING:
                host_states.record(HostEvent.FENCE_FAILED, [self.host])
            if failure:
                self._note(failure)
            outcome = self.goto(self.confirm, after=FENCE_SECONDS.value if failure else POLL)
        hosts.publish_status(self.database, str(self.host.uuid))
        return outcome

    def _hold(self, held: Held) -> Next:
        with self.transaction():
            self._note(held)
            return self.sleep(LOOK_SECONDS.value)

    def _note(self, held: Held) -> None:
        if held.detail != self.recovery.detail:
            log.warning("The recovery of host %s is held. %s", self.subject, held.detail)
        recoveries.update(self.recovery, status=RecoveryStatus.HELD, hold=held.cause, detail=held.detail)

    def _finish(self) -> Next:
        with self.transaction():
            recoveries.finish(self.recovery, RecoveryStatus.DONE)
            return self.done()

    def _call_off(self, reason: str) -> Next:
        with self.transaction():
            recoveries.finish(self.recovery, RecoveryStatus.CALLED_OFF, reason)
            return self.done()


def _awaits_off(host: Host) -> bool:
    return host.state is HostState.FENCING or host.is_in_doubt
