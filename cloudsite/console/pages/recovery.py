"""When a host dies: recoveries, what each cell could lose, and what an operator can do by hand."""

from cloudsite.console import refusals
from cloudsite.console.dialogs import Dialog, Item, dialog, text
from cloudsite.console.pages.host_actions import OnHost
from cloudsite.console.pages.server_changes import cost_of
from cloudsite.console.queries import names
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import counted
from cloudsite.core.errors import CloudError, Conflict
from compute.actions import hosts as host_actions
from compute.actions import rebuilding
from compute.actions import recoveries as actions
from compute.policies import hosts as policies
from compute.policies import server_actions as server_policies
from compute.queries import evacuations, fencing, hosts, recoveries, recovery_capacity

plain_page("recovery", policies.SHOW_RECOVERIES)


@panel("recoveries", policies.SHOW_RECOVERIES, every=2)
def table(visit: Visit) -> Context:
    found = recoveries.search(visit.caller, limit=recoveries.LARGEST_LIMIT)
    return {
        "page": visit.paginate(found.recoveries, size=20),
        "pauses": found.pauses,
        "is_cut": found.has_more,
    }


@panel("losses", policies.SHOW_RECOVERIES, every=10)
def losses(visit: Visit) -> Context:
    found = recovery_capacity.by_cell(visit.caller)
    known = names.of_servers(visit.caller, (each.limit.server_id for each in found if each.limit))
    return {"cells": [(each, each.limit and refusals.naming(each.limit.detail, known)) for each in found]}


@dialog("force-down", policies.UPDATE_SERVICE, "Force down", danger=True)
class ForceDown(OnHost):
    title = "Force {} down?"
    about = (
        "The cloud takes your word that it is off. Its protected servers, listed here, "
        "are restarted elsewhere, "
        "and the others can be evacuated."
    )

    def prepare(self) -> None:
        self.warning = (
            "This does not cut its power. Switch it off first: if its guests still run, "
            "two copies write to one disk and ruin it."
        )
        if not self.subject.is_down:
            self.warning = f"It answers, so it is not off. {self.warning}"
        protected = [each for each in evacuations.plan(self.caller, self.subject) if each.is_protected]
        self.items = [
            Item(each.name, cost_of(each), not each.keeps_disks, each.server_id) for each in protected
        ]
        if fencing.of_host(self.subject).pause:
            self.about += " Recovery is paused, so none is restarted until that ends."
        self.blocked = "It is fenced already." if self.subject.is_fenced else ""

    def perform(self) -> str:
        host_actions.set_status(self.caller, hosts.mapping_named(self.id), forced_down=True)
        return f"{self.id} is forced down."


@dialog("evacuate-host", server_policies.EVACUATE, "Evacuate", danger=True)
class Evacuate(OnHost):
    about = "Each goes to another host of its cell."

    def prepare(self) -> None:
        every = evacuations.plan(self.caller, self.subject)
        plan = self.plan = [each for each in every if not each.obstacle]
        self.title = f"Evacuate {counted(len(plan), 'server')} from {self.called}?"
        self.names |= {str(each.server_id): each.name for each in plan}
        self.items = [Item(each.name, f"Left out. {each.obstacle}", True) for each in every if each.obstacle]
        self.items += [Item(each.name, cost_of(each), not each.keeps_disks, each.server_id) for each in plan]
        if losing := sum(not each.keeps_disks for each in plan):
            self.warning = (
                f"This destroys the local data of {counted(losing, 'server')}. If the host can be mended, "
                "waiting for it keeps that."
            )
        if not self.subject.is_fenced:
            self.blocked = (
                "It is not known to be off. Drain it if it runs, or switch it off and force it down."
            )
        elif not plan:
            self.blocked = "It has no server that can be evacuated now."

    def perform(self) -> str:
        refused = []
        for each in self.plan:
            try:
                rebuilding.evacuate(self.caller, str(each.server_id), leave_stopped=False)
            except CloudError as error:
                refused.append(Item(each.name, refusals.of_a_change(error, self.names), True))
        if refused:
            self.items, self.blocked = (
                refused,
                "On its own page, a server can be given another host or image.",
            )
            raise Conflict(f"{len(self.plan) - len(refused)} of {len(self.plan)} went ahead. These did not.")
        return f"Evacuating {counted(len(self.plan), 'server')}."


class _OnPause(Dialog):
    """Its id is `cell/NAME` or `host/NAME`."""

    def prepare(self) -> None:
        kind, _, name = self.id.partition("/")
        self.where = {"host" if kind == "host" else "cell": name}
        self.title = self.title.format(name)


@dialog("pause-recovery", policies.PAUSE_RECOVERY, "Pause recovery")
class Pause(_OnPause):
    title = "Pause recovery for {}?"
    about = "Until it is resumed, no host there is fenced and no server restarted. What has begun goes on."
    reason = text("Reason", required=False)

    def perform(self) -> str:
        actions.pause(self.caller, **self.where, reason=self.cleaned_data["reason"] or None)
        return "Recovery is paused."


@dialog("resume-recovery", policies.PAUSE_RECOVERY, "Resume recovery")
class Resume(_OnPause):
    title = "Resume recovery for {}?"
    warning = "A host there that is silent and has protected servers may have its power cut at once."

    def perform(self) -> str:
        actions.resume(self.caller, **self.where)
        return "That pause has ended."
