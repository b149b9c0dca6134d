"""Bare metal. The page is the operator's; a project manages its own nodes through the API."""

from collections import Counter, defaultdict

from django import forms

from baremetal import inventory, policies
from baremetal.actions import allocations as allocation_actions
from baremetal.actions import hardware, imports, provisioning
from baremetal.actions import nodes as actions
from baremetal.queries import allocations, nodes
from baremetal.states import AllocationState, PowerAction, Provision
from baremetal.store.drivers import DRIVERS
from cloudsite.console.dialogs import Dialog, Done, Item, choice, dialog, password, switch, text
from cloudsite.console.queries import lists
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField

OPERATOR = policies.NODE_LIST_ALL
LARGEST_INVENTORY = 8 * 2**20
_ERASES = "In a cloud with an agent image, that erases a real machine's disks."
_STATES = [
    (lists.TROUBLE, "With a fault"),
    (lists.MAINTENANCE, "In maintenance"),
    *((each.value, each.value.capitalize()) for each in Provision),
]
_POWER = {
    PowerAction.ON: "Power on",
    PowerAction.SOFT_OFF: "Shut down",
    PowerAction.OFF: "Cut the power",
    PowerAction.SOFT_REBOOT: "Reboot",
    PowerAction.REBOOT: "Power-cycle",
}


@page("nodes", "nodes", OPERATOR)
def every_node(visit: Visit) -> Context:
    return {"states": _STATES, "classes": [(name, name) for name in _free_by_class(visit)]}


@panel("node-classes", OPERATOR)
def classes(visit: Visit) -> Context:
    by_class = defaultdict(list)
    for tally in nodes.tally(visit.caller):
        by_class[tally.resource_class].append(tally)
    rows = [
        (name, sum(each.free for each in found), sum(each.nodes for each in found), found)
        for name, found in by_class.items()
    ]
    return {"classes": rows}


@panel("nodes", OPERATOR)
def table(visit: Visit) -> Context:
    words, state, resource_class = visit.get("q"), visit.get("state"), visit.get("class")
    found = lists.nodes_by_name(visit.caller, words=words, state=state, resource_class=resource_class)
    shown = visit.paginate(found, size=20)
    rows = [(node, "" if node.host else nodes.erasure_warning(node)) for node in shown]
    return {"page": shown, "rows": rows, "filtered": words or state or resource_class}


@panel("allocations", policies.ALLOCATION_LIST_ALL, every=2)
def allocated(visit: Visit) -> Context:
    shown = visit.paginate(lists.newest_allocations(visit.caller), "allocations", size=10)
    conductors = allocations.conductors_of(shown)
    return {"page": shown, "rows": [(each, conductors.get(str(each.uuid))) for each in shown]}


@dialog("enrol-node", policies.NODE_CREATE, "Enrol")
class Enrol(Dialog):
    title = "Enrol a node"
    name = text("Name")
    driver = choice("Driver", "fake-hardware is simulated, and needs no BMC.")
    resource_class = text("Resource class", "Allocations ask for a class.", longest=80)
    traits = text("Traits", "With commas between, as in CUSTOM_GPU.", required=False, longest=1000)
    redfish_address = text("BMC address", "As in 10.0.0.5. Redfish also takes a URL.", required=False)
    redfish_username = text("BMC user", required=False)
    redfish_password = password("BMC password", required=False)
    provide = switch("Verify it and make it available", _ERASES, initial=True)

    def prepare(self) -> None:
        self.offer("driver", ((name, name) for name in DRIVERS))

    def perform(self) -> str:
        given = self.cleaned_data
        login = {key: given[f"redfish_{key}"] for key in ("address", "username", "password")}
        bmc = {f"{given['driver']}_{key}": value for key, value in login.items() if value}
        if DRIVERS[given["driver"]].needs_bmc_address != bool(login["address"]):
            need = "has no BMC. Leave it empty" if login["address"] else "needs it"
            raise InvalidField("redfish_address", f"Driver {given['driver']} {need}.")
        fields = {name: given[name] for name in ("name", "driver", "resource_class")} | {"driver_info": bmc}
        with transaction(CONTROL):  # A node that cannot be provided is not left half enrolled.
            node = actions.enrol(self.caller, fields, traits=_listed(given["traits"]))
            if given["provide"]:
                provisioning.make_available(self.caller, node)
        return f"Enrolled {node}."


@dialog("import-nodes", policies.NODE_CREATE, "Import")
class Import(Dialog):
    title = "Import an inventory"
    about = "All of it is imported, or none. Nodes that are known already are brought up to date."
    inventory = forms.FileField(label="Inventory", help_text="CSV, YAML or JSON.")
    provide = switch("Verify the nodes and make them available", _ERASES, initial=True)
    dry_run = switch("Only show what would change")

    def perform(self) -> Done:
        given = self.cleaned_data
        if given["inventory"].size > LARGEST_INVENTORY:
            raise InvalidField("inventory", "It is over 8 MiB. Use manage.py baremetal import.")
        found, dry_run = inventory.load(given["inventory"].read()), given["dry_run"]
        results = imports.import_nodes(
            self.caller, found.entries, problems=found.problems, dry_run=dry_run, provide=given["provide"]
        )
        summary, remarks = imports.summary(results), [*imports.remarks(results), *found.remarks]
        if not (dry_run or remarks):
            return Done(f"Imported: {summary}.")
        self.items = [Item("Note", remark) for remark in remarks]
        if not dry_run:
            return Done(f"Imported: {summary}.", stay=True)
        self.items += [Item(each.node, " ".join([each.outcome, ", ".join(each.changed)])) for each in results]
        return Done(f"Nothing was written. There would be {summary}.", stay=True)


@dialog("power-node", OPERATOR, "Power")
class Power(Dialog):
    find = nodes.find
    title = "Change the power of {}"
    submit = "Change the power"
    change = choice("Change")

    def prepare(self) -> None:
        self.about = f"Its power is {(self.subject.power_state or 'unknown').removeprefix('power ')}."
        self.offer("change", _POWER.items())

    def perform(self) -> str:
        action = PowerAction(self.cleaned_data["change"])
        hardware.set_power(self.caller, self.subject, action)
        return f"{_POWER[action]}: asked of {self.subject}."


@dialog("provide-node", OPERATOR, "Provide")
class Provide(Dialog):
    find = nodes.find
    title = "Make {} available?"
    submit = "Provide"

    def prepare(self) -> None:
        self.about = nodes.erasure_warning(self.subject) or "Its disks will be erased first."
        self.blocked = nodes.erasing_problem(self.subject) or ""

    def perform(self) -> str:
        provisioning.make_available(self.caller, self.subject)
        return f"Making {self.subject} available."


@dialog("begin-maintenance", OPERATOR, "Maintenance")
class BeginMaintenance(Dialog):
    find = nodes.find
    title = "Put {} in maintenance?"
    about = "It will not be allocated, and its power will not be watched."
    submit = "Begin maintenance"
    reason = text("Reason", required=False)

    def perform(self) -> str:
        actions.begin_maintenance(self.caller, self.subject, self.cleaned_data["reason"] or None)
        return f"{self.subject} is in maintenance."


@dialog("end-maintenance", OPERATOR, "End maintenance", instant=True)
class EndMaintenance(Dialog):
    find = nodes.find
    title = "End the maintenance of {}"

    def perform(self) -> str:
        actions.end_maintenance(self.caller, self.subject)
        return f"{self.subject} is back in service."


@dialog("allocate-node", policies.ALLOCATION_CREATE, "Allocate")
class Allocate(Dialog):
    title = "Allocate a node"
    about = "A conductor reserves one free node that has the class and every trait."
    name = text("Name", "For the allocation.", required=False)
    resource_class = choice("Resource class")
    traits = text("Traits", "With commas between, as in CUSTOM_GPU.", required=False, longest=1000)

    def prepare(self) -> None:
        free = _free_by_class(self.visit)
        self.offer("resource_class", ((name, f"{name} · {count} free") for name, count in free.items()))
        self.blocked = "" if free else "No node has a resource class. Enrol or import some first."

    def perform(self) -> str:
        given = self.cleaned_data
        request = allocation_actions.Request(
            resource_class=given["resource_class"],
            traits=_listed(given["traits"]),
            name=given["name"] or None,
        )
        return f"Looking for a node for {allocation_actions.allocate(self.caller, request)}."


@dialog("release-allocation", policies.ALLOCATION_LIST_ALL, "Release", danger=True)
class Release(Dialog):
    find = allocations.find
    title = "Release {}?"

    def prepare(self) -> None:
        holds = self.subject.state == AllocationState.ACTIVE
        self.about = (
            f"Node {self.subject.node} can then be given to someone else." if holds else "It holds no node."
        )

    def perform(self) -> str:
        allocation_actions.delete(self.caller, self.subject)
        return f"Released {self.subject}."


def _free_by_class(visit: Visit) -> Counter[str]:
    free: Counter[str] = Counter()
    for tally in nodes.tally(visit.caller):
        if tally.resource_class:
            free[tally.resource_class] += tally.free
    return free


def _listed(typed: str) -> list[str]:
    return typed.replace(",", " ").split()
