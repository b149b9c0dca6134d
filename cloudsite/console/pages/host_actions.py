"""Add a host, take it out of service, and put it back."""

import re
from contextlib import suppress

from cloudsite.console.dialogs import MOST_CHOICES, Dialog, Done, EditDialog, Item, choice, dialog, text
from cloudsite.console.queries import lists
from cloudsite.console.wording import called, counted
from cloudsite.core.errors import InvalidField, NotFound
from compute.actions import drains as drain_actions
from compute.actions import hosts as actions
from compute.actions.storage import check_new_hosts
from compute.models import Host
from compute.policies import hosts as policies
from compute.policies import migrations as drain_policies
from compute.queries import drains, hosts
from compute.store.drains import UNFINISHED
from compute.store.drivers import LIBVIRT
from compute.store.hosts import NewHost

_REASON = "Other operators see it beside the host."
_PLAIN_URI = re.compile(
    r"qemu\+(ssh|tls)://(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?/system", re.ASCII
)
"""A URI's parameters can name a program for libvirt to run here, which a login to the console must not."""


class OnHost(Dialog):
    """It reads the host from its cell, so one that is down refuses before anything is written."""

    find = hosts.show
    subject: Host


@dialog("add-host", policies.ADD, "Add host")
class Add(Dialog):
    about = "It takes servers at once."
    name = text("Name", longest=200)
    cell = choice("Cell")
    uri = text(
        "libvirt URI",
        "As in qemu+ssh://root@node1/system. Leave it empty for a simulated host, which runs nothing.",
        required=False,
    )

    def prepare(self) -> None:
        none = "There is no cell. Add one with manage.py cell add."
        self.offer("cell", ((name, name) for name in hosts.cells_with_hosts()), if_none=none)

    def perform(self) -> Done:
        name, cell, uri = (self.cleaned_data[each] for each in ("name", "cell", "uri"))
        if uri and not _PLAIN_URI.fullmatch(uri):
            raise InvalidField(
                "uri",
                "Give qemu+ssh://USER@HOST/system or qemu+tls://HOST/system. For any other, "
                "use manage.py host add.",
            )
        with suppress(NotFound):
            raise InvalidField("name", f"Cell {hosts.named(name).cell} has a host of that name already.")
        try:
            added = actions.add_hosts(
                self.caller,
                cell,
                [NewHost(name, LIBVIRT, uri) if uri else NewHost(name)],
                beside_real=bool(uri),
            )
        except actions.RealHosts:
            raise InvalidField("uri", "This cloud has real hosts, or may have, so it needs one.") from None
        return Done(" ".join([f"Added {name}.", *check_new_hosts(self.caller, added)]), f"/hosts/{name}")


@dialog("link-bmc", policies.CHANGE, "Link a BMC")
class LinkBmc(OnHost, EditDialog):
    title = "The BMC of {}"
    about = (
        "A host's BMC is a bare-metal node, which you enrol under Bare metal first. "
        "It is then never allocated."
    )
    warning = "If the host falls silent and has protected servers, this BMC is told to cut its power."
    node = choice("Node", required=False)

    def prepare(self) -> None:
        host = self.subject
        linked = [(str(host.node_uuid), host.node_name or str(host.node_uuid))] if host.node_uuid else []
        free = [(str(each.uuid), called(each)) for each in lists.unlinked_nodes(self.caller)[:MOST_CHOICES]]
        self.offer("node", [("", "None, so that it cannot be fenced"), *linked, *free])
        self.initial = {"node": host.node_uuid or ""}

    def perform(self) -> str:
        node = self.cleaned_data["node"] or None
        host = actions.change_host(self.caller, self.id, {"node": node})
        if node and host.bmc_problem:
            return f"Linked, but {self.id} could not be fenced. {host.bmc_problem}"
        return f"{self.id} is linked to {self.names[node] if node else 'no BMC'}."


@dialog("disable-host", policies.UPDATE_SERVICE, "Disable")
class Disable(OnHost):
    title = "Disable {}?"
    about = "It will take no new servers. Those that it has stay, and go on running."
    reason = text("Reason", _REASON, required=False)

    def prepare(self) -> None:
        if self.subject.disabled:
            self.warning = (
                f"It is disabled already. This replaces the reason: {self.subject.disabled_reason or 'none'}"
            )

    def perform(self) -> str:
        reason = self.cleaned_data["reason"] or None
        actions.set_status(self.caller, hosts.mapping_named(self.id), disabled=True, reason=reason)
        return f"{self.id} takes no new servers."


@dialog("drain-host", drain_policies.DRAIN, "Drain")
class Drain(OnHost):
    title = "Drain {}?"
    submit = "Start the drain"
    reason = text("Reason", _REASON, required=False)

    def prepare(self) -> None:
        plan = sorted(drains.plan(self.caller, self.id), key=lambda each: each.destination is not None)
        self.items = [
            Item(each.name, each.reason or f"to {each.destination}", bool(each.reason), each.server_id)
            for each in plan
        ]
        staying = sum(each.destination is None for each in plan)
        outlook = (
            f"{counted(len(plan) - staying, 'server')} would move, "
            "to these hosts or others that then have room"
        )
        outlook += f", and {staying} would stay" if staying else ""
        self.about = f"The host will be disabled. {outlook if plan else 'It has no servers'}."

    def perform(self) -> str:
        drain_actions.drain(self.caller, self.id, self.cleaned_data["reason"] or None)
        return f"Began the drain of {self.id}."


@dialog("cancel-drain", drain_policies.DRAIN, "Cancel the drain")
class CancelDrain(OnHost):
    title = "Stop draining {}?"
    about = "Its migrations are aborted. Servers that have left stay away, and the host stays disabled."
    submit = "Stop draining"

    def perform(self) -> str:
        drain_actions.cancel(self.caller, self.id)
        return f"Cancelling the drain of {self.id}."


@dialog("restore-host", drain_policies.DRAIN, "Restore")
class Restore(OnHost):
    title = "Restore {}?"
    about = "It will take new servers again. Those that have left do not come back."

    def prepare(self) -> None:
        host = self.subject
        with suppress(NotFound):
            if drains.latest(self.caller, host.name).status in UNFINISHED:
                self.warning = "It is being drained. This cancels the drain, and aborts its migrations."
        if host.is_fenced:
            has_bmc = host.node_uuid and not host.bmc_is_wrong
            power = (
                "Its BMC will power it on."
                if has_bmc
                else "No BMC can power it on, so switch it on yourself."
            )
            self.about = (
                f"{power} Then it takes servers again, "
                "and those that were running there and stayed are started."
            )
            self.warning = (
                "Once it answers, the guests of servers that have moved or been deleted are removed from "
                "it, with their local disks."
            )

    def perform(self) -> str:
        if drain_actions.restore(self.caller, self.id):
            return f"Restoring {self.id}. It takes servers once it answers and its stale guests are gone."
        if self.subject.is_down:
            return f"{self.id} is enabled, but is still down."
        return f"{self.id} takes new servers again."


@dialog("restore-fenced-host", drain_policies.DRAIN, "Restore")
class RestoreFenced(Restore):
    """The same, at the address that a fenced host's button has."""


@dialog("remove-host", policies.DELETE_SERVICE, "Remove", danger=True)
class Remove(OnHost):
    title = "Remove host {}?"
    about = "The cloud forgets it, with its resource provider. The machine is not touched."

    def prepare(self) -> None:
        self.blocked = (
            "" if drains.occupancy(self.subject).is_empty else "It is not empty. Drain or evacuate it first."
        )

    def perform(self) -> Done:
        actions.remove_host(self.caller, hosts.mapping_named(self.id))
        return Done(f"Removed {self.id}.", "/hosts")
