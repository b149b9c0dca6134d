"""Launch servers, and act on one or on many."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from cloudsite.console.dialogs import Dialog, Done, Item, choice, dialog, lines, number, text
from cloudsite.console.queries import lists, server_search
from cloudsite.console.wording import amount, counted
from cloudsite.core.errors import BadRequest, CloudError, Conflict
from cloudsite.core.policy import Caller, Policy
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import service as network
from compute import states
from compute.actions import boot, deletion, live_migrations, power, rescuing
from compute.policies import migrations as migration_policies
from compute.policies import server_actions as action_policies
from compute.policies import servers as policies
from compute.queries import flavors, keypairs, server_lists
from compute.queries.server_rows import ServerRow
from compute.queries.servers import may_ignore_lock

MOST_AT_ONCE = 100
MOST_CHOICES = 500
NO_NETWORK = "none"
_USER_DATA_BYTES = 49149  # What the API's limit of 65,535 characters of base64 holds.


@dialog("launch", policies.CREATE, "Launch server")
class Launch(Dialog):
    submit = "Launch"
    name = text("Name")
    image = choice("Image")
    flavor = choice("Flavor")
    network = choice("Network")
    keypair = choice("Keypair", required=False)
    count = number("How many", least=1, most=MOST_AT_ONCE, initial=1)
    user_data = lines("User data", "A script or cloud-config, run at first boot.", longest=_USER_DATA_BYTES)

    def prepare(self) -> None:
        caller = self.caller
        if caller.project_id is None:
            self.blocked = "A server belongs to a project. Choose one at the top of the page first."
            self.fields.clear()
            return
        self.about = f"In project {caller.project_name}."
        bootable = lists.bootable_images(caller, MOST_CHOICES)
        self.offer("image", sorted(((str(i.id), i.name or str(i.id)) for i in bootable), key=lambda c: c[1]))
        sizes = sorted(flavors.search(caller, flavors.FlavorSearch()), key=lambda f: (f.memory_mb, f.vcpus))
        self.offer(
            "flavor",
            (
                (f.flavorid, f"{f.name} · {f.vcpus} vCPU, {amount(f.memory_mb, 'ram')}, {f.root_gb} GB")
                for f in sizes
            ),
        )
        networks = [(str(n.id), n.name or str(n.id)) for n in lists.usable_networks(caller)[:MOST_CHOICES]]
        self.offer("network", [*networks, (NO_NETWORK, "No network")])
        self.offer("keypair", [*((key.name, key.name) for key in keypairs.page(caller)), ("", "No keypair")])
        if not bootable or not sizes:
            self.blocked = "A server needs an image and a flavor. Add them under Images and Flavors first."

    def clean_user_data(self) -> str | None:
        # A browser sends CRLF, which a shell would take for part of each line.
        data = self.cleaned_data["user_data"].replace("\r\n", "\n").encode()
        if len(data) > _USER_DATA_BYTES:
            self.add_error("user_data", f"It can have at most {_USER_DATA_BYTES:,} bytes.")
        return base64.b64encode(data + b"\n").decode() if data else None

    def perform(self) -> Done:
        given = self.cleaned_data
        order = boot.Order(
            name=given["name"],
            image_id=given["image"],
            flavor_id=given["flavor"],
            networks="none" if given["network"] == NO_NETWORK else [network.NetworkRequest(given["network"])],
            min_count=given["count"],
            max_count=given["count"],
            key_name=given["keypair"] or None,
            user_data=given["user_data"],
        )
        first, *others = boot.boot(self.caller, order).servers
        if others:
            return Done(f"Launching {len(others) + 1} servers.", "/servers")
        return Done(f"Launching {order.name}.", f"/servers/{first}")


@dataclass(frozen=True)
class ServerAction:
    label: str
    doing: str
    policy: Policy
    transition: states.Transition
    act: Callable[[Caller, str], object]
    about: str = ""
    danger: bool = False


ACTIONS = {
    "start": ServerAction("Start", "Starting", policies.START, states.START, power.start),
    "stop": ServerAction(
        "Stop", "Stopping", policies.STOP, states.STOP, power.stop, "Disks and addresses are kept."
    ),
    "reboot": ServerAction("Reboot", "Rebooting", policies.REBOOT, states.SOFT_REBOOT, power.reboot),
    "reset": ServerAction(
        "Hard reboot",
        "Rebooting",
        policies.REBOOT,
        states.HARD_REBOOT,
        partial(power.reboot, hard=True),
        "Power is cut at once, so what the guest has not saved is lost.",
    ),
    "unrescue": ServerAction(
        "Unrescue",
        "Unrescuing",
        action_policies.UNRESCUE,
        states.UNRESCUE,
        rescuing.unrescue,
        "The rescue system is shut down and discarded, and the server boots from its own disk.",
    ),
    "migrate": ServerAction(
        "Migrate",
        "Migrating",
        migration_policies.MIGRATE_LIVE,
        states.LIVE_MIGRATE,
        live_migrations.migrate,
        "Guests keep running while they move to another host of their cell.",
    ),
    "delete": ServerAction(
        "Delete",
        "Deleting",
        policies.DELETE,
        states.DELETE,
        deletion.delete,
        "Disks and addresses are destroyed too.",
        danger=True,
    ),
}


def obstacles(caller: Caller, server: ServerRow) -> dict[str, str]:
    """For each action, why it cannot be done to this server now, or "". Compute has the last word."""
    return {name: _obstacle(caller, server, action.transition) for name, action in ACTIONS.items()}


class _OnServers(Dialog):
    """One refusal does not hold up the other servers."""

    action: ClassVar[ServerAction]

    def prepare(self) -> None:
        ids = list(dict.fromkeys(id.lower() for id in self.visit.request.GET.getlist("id")))
        if not 0 < len(ids) <= MOST_AT_ONCE or not all(map(looks_like_uuid, ids)):
            raise BadRequest(f"Choose between 1 and {MOST_AT_ONCE} servers.")
        listed = server_lists.detailed(self.caller, server_search.by_ids(self.caller, ids)).rows
        found = [server for server in listed if server.state != states.State.DELETED]
        why = {server.uuid: _obstacle(self.caller, server, self.action.transition) for server in found}
        self.able = [server for server in found if not why[server.uuid]]
        self.items = [
            Item(each.name, why[each.uuid] or str(each.uuid)[:8], bool(why[each.uuid])) for each in found
        ]
        if missing := len(ids) - len(found):
            self.items.append(Item(counted(missing, "server"), "Deleted, or in a cell that is down.", True))
        self.subject = self.able[0].name if len(self.able) == 1 else counted(len(self.able), "server")
        self.title = f"{self.action.label} {self.subject}?" if self.able else self.action.label
        self.about = self.action.about
        self.blocked = "" if self.able else "This cannot be done to any of them now."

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
                refused.append(Item(server.name, error.message, True))
        if refused:
            self.items = refused
            raise Conflict(f"{len(self.able) - len(refused)} of {self.subject} went ahead. These did not.")
        return f"{self.action.doing} {self.subject}."


class _Migrate(_OnServers):
    host = text("Destination host", "Leave it empty for the scheduler to choose.", required=False)

    def act(self, server_id: str) -> object:
        host = self.cleaned_data["host"] or None
        return live_migrations.migrate(self.caller, server_id, host, check_first=True)


for _name, _action in ACTIONS.items():
    _form = type(_name.title(), (_Migrate if _name == "migrate" else _OnServers,), {"action": _action})
    dialog(f"{_name}-servers", _action.policy, _action.label, danger=_action.danger)(_form)


def _obstacle(caller: Caller, server: ServerRow, transition: states.Transition) -> str:
    if server.locked_by and not may_ignore_lock(caller, server):
        return "It is locked."
    if server.state == states.State.RESCUED and server.state not in transition.sources:
        return "It is in rescue mode."
    if server.state not in transition.sources:
        return f"It is {server.status.lower().replace('_', ' ')}."
    if not transition.allowed(server.state, server.task):
        return f"It is busy {str(server.task).replace('_', ' ').replace('-', ' ')}."
    return "It has no host." if transition.needs_host and not server.host else ""
