"""The actions that need no more than a yes, on one server or on many."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from cloudsite.console import refusals
from cloudsite.console.dialogs import Dialog, Item, choice, dialog, text
from cloudsite.console.queries import launching, server_search, storage
from cloudsite.console.wording import called, counted, some
from cloudsite.core.errors import BadRequest, CloudError, Conflict
from cloudsite.core.policy import Caller, Policy
from cloudsite.core.values import looks_like_uuid
from cloudsite.volumes import policies as volume_policies
from compute import states
from compute.actions import (
    deletion,
    editing,
    live_migrations,
    networking,
    power,
    rescuing,
    resizing,
    shelving,
)
from compute.models import Server
from compute.policies import migrations as migration_policies
from compute.policies import server_actions as action_policies
from compute.policies import servers as policies
from compute.queries import server_lists
from compute.queries.server_rows import ServerRow
from compute.queries.servers import may_ignore_lock
from compute.workflows.deletion import RECLAIM_INTERVAL

MOST_AT_ONCE = 100
SCHEDULER = "Leave it empty for the scheduler to choose."
SHUTS_DOWN = "The guest is asked to shut down. If it does not in time, its power is cut."
_DESTROYS = "Local disks are destroyed, and fixed addresses given up. Floating IPs stay with the project."
_DESPITE_LOCK = (
    states.LOCK,
    states.UNLOCK,
    states.UPDATE,
    states.SNAPSHOT,
    states.BACKUP,
    states.SET_TAGS,
)


@dataclass(frozen=True)
class ServerAction:
    label: str
    doing: str
    policy: Policy
    transition: states.Transition
    act: Callable[[Caller, str], object]
    about: str = ""
    danger: bool = False
    warning: str = ""


ACTIONS = {
    "start": ServerAction("Start", "Starting", policies.START, states.START, power.start),
    "stop": ServerAction(
        "Stop",
        "Stopping",
        policies.STOP,
        states.STOP,
        power.stop,
        "Disks and addresses are kept.",
        warning=SHUTS_DOWN,
    ),
    "reboot": ServerAction(
        "Reboot", "Rebooting", policies.REBOOT, states.SOFT_REBOOT, power.reboot, warning=SHUTS_DOWN
    ),
    "reset": ServerAction(
        "Hard reboot",
        "Rebooting",
        policies.REBOOT,
        states.HARD_REBOOT,
        partial(power.reboot, hard=True),
        warning="Power is cut at once, so what the guest has not saved is lost.",
    ),
    "pause": ServerAction(
        "Pause",
        "Pausing",
        policies.PAUSE,
        states.PAUSE,
        power.pause,
        "The guest is frozen in its host's memory, and answers nothing until it is unpaused.",
    ),
    "unpause": ServerAction("Unpause", "Unpausing", policies.UNPAUSE, states.UNPAUSE, power.unpause),
    "suspend": ServerAction(
        "Suspend",
        "Suspending",
        policies.SUSPEND,
        states.SUSPEND,
        power.suspend,
        "The guest's memory is saved to its host's disk, and it answers nothing until it is resumed.",
    ),
    "resume": ServerAction("Resume", "Resuming", policies.RESUME, states.RESUME, power.resume),
    "shelve": ServerAction(
        "Shelve",
        "Shelving",
        action_policies.SHELVE,
        states.SHELVE,
        shelving.shelve,
        "Its root disk is kept, as an image or as the volume that it is, so that it needs no host.",
        warning="A running guest is asked to shut down, and any other has its power cut. "
        "Its other local disks are lost when it leaves its host.",
    ),
    "offload": ServerAction(
        "Offload",
        "Offloading",
        action_policies.OFFLOAD,
        states.OFFLOAD,
        shelving.offload,
        warning="It leaves its host, and loses all of its local disks but the root disk's image.",
    ),
    "unshelve": ServerAction(
        "Unshelve", "Unshelving", action_policies.UNSHELVE, states.UNSHELVE, shelving.unshelve
    ),
    "unrescue": ServerAction(
        "Unrescue",
        "Unrescuing",
        action_policies.UNRESCUE,
        states.UNRESCUE,
        rescuing.unrescue,
        warning="The rescue system is shut down and discarded, and the server boots from its own disk.",
    ),
    "confirm": ServerAction(
        "Confirm the resize",
        "Confirming the resize of",
        action_policies.CONFIRM_RESIZE,
        states.CONFIRM_RESIZE,
        resizing.confirm,
        warning="The copy from before is destroyed, so there is no going back.",
    ),
    "revert": ServerAction(
        "Revert the resize",
        "Reverting the resize of",
        action_policies.REVERT_RESIZE,
        states.REVERT_RESIZE,
        resizing.revert,
        warning=(
            "The guest's power is cut, and what it has written to its local disks since the resize is lost."
        ),
    ),
    "migrate": ServerAction(
        "Migrate",
        "Migrating",
        migration_policies.MIGRATE_LIVE,
        states.LIVE_MIGRATE,
        live_migrations.migrate,
        "Guests keep running while they move to another host of their cell.",
    ),
    "unlock": ServerAction("Unlock", "Unlocked", action_policies.UNLOCK, states.UNLOCK, editing.unlock),
    "replug": ServerAction(
        "Refresh the network",
        "Refreshing the network of",
        action_policies.REFRESH_NETWORK,
        states.REFRESH_NETWORK,
        networking.refresh,
        "Its host is given its ports and rules again.",
    ),
    "restore": ServerAction("Restore", "Restoring", policies.RESTORE, states.RESTORE, deletion.restore),
    "delete": ServerAction(
        "Delete", "Deleting", policies.DELETE, states.DELETE, deletion.delete, danger=True, warning=_DESTROYS
    ),
    "destroy": ServerAction(
        "Delete for good",
        "Deleting",
        policies.FORCE_DELETE,
        states.DELETE,
        deletion.force_delete,
        "It can then not be restored.",
        danger=True,
        warning=_DESTROYS,
    ),
}


def obstacle(caller: Caller, server: Server | ServerRow, transition: states.Transition) -> str:
    """Why this cannot be done to the server now, or "". Compute has the last word."""
    if server.locked_by and transition not in _DESPITE_LOCK and not may_ignore_lock(caller, server):
        return "It is locked. Unlock it first."
    if server.state == states.State.RESCUED and server.state not in transition.sources:
        return "It is in rescue mode."
    if server.state not in transition.sources:
        return f"It is {server.status.lower().replace('_', ' ')}."
    if not transition.allowed(server.state, server.task):
        return f"It is busy {str(server.task).replace('_', ' ').replace('-', ' ')}."
    return "It has no host." if transition.needs_host and not server.host else ""


def obstacles(caller: Caller, server: ServerRow) -> dict[str, str]:
    return {name: obstacle(caller, server, action.transition) for name, action in ACTIONS.items()}


class _OnServers(Dialog):
    """One refusal does not hold up the other servers."""

    action: ClassVar[ServerAction]

    def prepare(self) -> None:
        ids = list(dict.fromkeys(id.lower() for id in self.visit.request.GET.getlist("id")))
        if not 0 < len(ids) <= MOST_AT_ONCE or not all(map(looks_like_uuid, ids)):
            raise BadRequest(f"Choose between 1 and {MOST_AT_ONCE} servers.")
        listed = server_lists.detailed(self.caller, server_search.by_ids(self.caller, ids)).rows
        found = [server for server in listed if server.state != states.State.DELETED]
        why = {server.uuid: obstacle(self.caller, server, self.action.transition) for server in found}
        found.sort(key=lambda server: not why[server.uuid])
        self.able = [server for server in found if not why[server.uuid]]
        self.names = {str(each.uuid): each.name for each in found}
        self.items = [
            Item(each.name, why[each.uuid] or str(each.uuid)[:8], bool(why[each.uuid]), each.uuid)
            for each in found
        ]
        if missing := len(ids) - len(found):
            self.items.insert(
                0, Item(counted(missing, "server"), "Deleted, or in a cell that is down.", True)
            )
        self.left_out = len(ids) - len(self.able)
        self.called = self.able[0].name if len(ids) == len(self.able) == 1 else counted(len(ids), "server")
        self.about, self.warning = self.action.about, self.action.warning
        if not self.able:
            self.title, self.blocked = (
                self.action.label,
                f"This cannot be done to {'any of them' if len(ids) > 1 else 'it'} now.",
            )
            return
        if self.left_out:
            self.called = f"{len(self.able)} of {self.called}"
            self.submit = f"{self.action.label} {len(self.able)} of {len(ids)}"
            self.warning = f"It leaves out {counted(self.left_out, 'server')}, as listed. {self.warning}"
        self.title = f"{self.action.label}{' of' if ' the ' in self.action.label else ''} {self.called}?"

    def act(self, server_id: str) -> object:
        return self.action.act(self.caller, server_id)

    def perform(self) -> str:
        refused = []
        for server in self.able:
            try:
                self.act(str(server.uuid))
            except CloudError as error:
                if len(self.able) == 1:
                    raise
                refused.append(Item(server.name, refusals.of_a_change(error, self.names), True))
        if refused:
            self.items, self.blocked = refused, "Close this, and select those that you want to try again."
            raise Conflict(f"{len(self.able) - len(refused)} of {len(self.able)} went ahead. These did not.")
        return f"{self.action.doing} {self.called}." + (
            f" Left out: {self.left_out}." if self.left_out else ""
        )


class _Migrate(_OnServers):
    host = text("Destination host", SCHEDULER, required=False)

    def act(self, server_id: str) -> object:
        host = self.cleaned_data["host"] or None
        return live_migrations.migrate(self.caller, server_id, host, check_first=True)


class _Unshelve(_OnServers):
    zone = choice("Zone", required=False)
    host = text("Destination host", SCHEDULER, required=False)

    def prepare(self) -> None:
        super().prepare()
        self.offer_optional("zone", "As before", lambda: launching.zone_choices(self.caller))
        if not self.caller.may(action_policies.UNSHELVE_TO_HOST):
            del self.fields["host"]

    def act(self, server_id: str) -> None:
        zone, host = self.cleaned_data.get("zone"), self.cleaned_data.get("host")
        shelving.unshelve(self.caller, server_id, pin=shelving.Pin(zone) if zone else None, host=host or None)


class _Delete(_OnServers):
    def prepare(self) -> None:
        super().prepare()
        if self.action is ACTIONS["delete"] and RECLAIM_INTERVAL.value > 0:
            minutes = counted(round(RECLAIM_INTERVAL.value / 60), "minute")
            self.about = (
                "One that has run and is idle is only switched off at first, "
                f"and for up to {minutes} can be restored."
            )
        if self.able and self.caller.may(volume_policies.LIST):
            attached = storage.of_servers(self.caller, [str(each.uuid) for each in self.able])
            if doomed := [called(each) for each in attached if each.attachment.delete_on_termination]:
                self.warning += (
                    f" These volumes are destroyed too, unless they have snapshots: {some(doomed, 10)}."
                )
            if kept := [called(each) for each in attached if not each.attachment.delete_on_termination]:
                self.about = f"{self.about} These volumes are kept: {some(kept, 10)}.".strip()


_FORMS = {"migrate": _Migrate, "unshelve": _Unshelve, "delete": _Delete, "destroy": _Delete}
for _name, _action in ACTIONS.items():
    _form = type(_name.title(), (_FORMS.get(_name, _OnServers),), {"action": _action})
    dialog(f"{_name}-servers", _action.policy, _action.label, danger=_action.danger)(_form)
