"""Bring machines in: one by hand, or many from a file."""

from functools import cached_property
from typing import Any

from django import forms

from baremetal import inventory, policies
from baremetal.actions import imports, parts, provisioning
from baremetal.actions import nodes as actions
from baremetal.store.drivers import DRIVERS
from cloudsite.console.dialogs import (
    Dialog,
    Done,
    Item,
    choice,
    dialog,
    listed,
    only_for,
    password,
    switch,
    text,
)
from cloudsite.console.wording import counted, some
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField

LARGEST_INVENTORY = 8 * 2**20
_PROVIDING = "That switches a machine off. In a cloud with an agent image it also erases its disks."
_WITH_BMC = [name for name, driver in DRIVERS.items() if driver.needs_bmc_address]


def _cuts_power(which: str) -> str:
    return (
        f"This cuts the power of {which}, whatever may be running there. In a cloud with an agent image, "
        "the disks are erased too. To leave a machine as it is, do not have it made available."
    )


@dialog("enrol-node", policies.NODE_CREATE, "Enrol")
class Enrol(Dialog):
    title = "Enrol a node"
    name = text("Name")
    driver = choice("Driver", "fake-hardware is simulated, and needs no BMC.")
    resource_class = text("Resource class", "Allocations ask for a class.", longest=80)
    traits = text("Traits", "With commas between, as in CUSTOM_GPU.", required=False, longest=1000)
    redfish_address = only_for(
        "driver", _WITH_BMC, text("BMC address", "As in 10.0.0.5. Redfish also takes a URL.", required=False)
    )
    redfish_username = only_for("driver", _WITH_BMC, text("BMC user", required=False))
    redfish_password = only_for("driver", _WITH_BMC, password("BMC password", required=False))
    address = text(
        "MAC address", "Of a network card. Erasing and deploying need one.", required=False, longest=17
    )
    provide = switch("Verify it and make it available", _PROVIDING, initial=True)

    def prepare(self) -> None:
        self.offer("driver", ((name, name) for name in DRIVERS))

    def caution(self) -> str:
        given = self.cleaned_data
        return _cuts_power("the machine") if given["provide"] and given["redfish_address"] else ""

    def perform(self) -> str:
        given = self.cleaned_data
        login = {key: given[f"redfish_{key}"] for key in ("address", "username", "password")}
        bmc = {f"{given['driver']}_{key}": value for key, value in login.items() if value}
        if DRIVERS[given["driver"]].needs_bmc_address != bool(login["address"]):
            need = "has no BMC. Leave it empty" if login["address"] else "needs it"
            raise InvalidField("redfish_address", f"Driver {given['driver']} {need}.")
        fields = {name: given[name] for name in ("name", "driver", "resource_class")} | {"driver_info": bmc}
        with transaction(CONTROL):  # A node that cannot be provided is not left half enrolled.
            node = actions.enrol(self.caller, fields, traits=listed(given["traits"]))
            if given["address"]:
                parts.create_port(self.caller, {"node_uuid": str(node.uuid), "address": given["address"]})
            if given["provide"]:
                provisioning.make_available(self.caller, node)
        return f"Enrolled {node}."


@dialog("import-nodes", policies.NODE_CREATE, "Import")
class Import(Dialog):
    title = "Import an inventory"
    about = "All of it is imported, or none. Nodes that are known already are brought up to date."
    inventory = forms.FileField(label="Inventory", help_text="CSV, YAML or JSON.")
    provide = switch("Verify the nodes and make them available", _PROVIDING, initial=True)
    dry_run = switch("Only show what would change")

    @cached_property
    def found(self) -> Any:
        if self.cleaned_data["inventory"].size > LARGEST_INVENTORY:
            raise InvalidField("inventory", "It is over 8 MiB. Use manage.py baremetal import.")
        return inventory.load(self.cleaned_data["inventory"].read())

    def run(self, *, dry_run: bool) -> list[imports.Imported]:
        found, provide = self.found, self.cleaned_data["provide"]
        return imports.import_nodes(
            self.caller, found.entries, problems=found.problems, dry_run=dry_run, provide=provide
        )

    def caution(self) -> str:
        if self.cleaned_data["dry_run"] or not self.cleaned_data["provide"]:
            return ""
        rehearsed = self.run(dry_run=True)
        cut = [
            each.node
            for each in rehearsed
            if each.outcome is imports.Outcome.CREATED or "provision_state" in each.changed
        ]
        return _cuts_power(f"{counted(len(cut), 'machine')} ({some(cut, 5)})") if cut else ""

    def perform(self) -> Done:
        found, dry_run = self.found, self.cleaned_data["dry_run"]
        results = self.run(dry_run=dry_run)
        summary, remarks = imports.summary(results), [*imports.remarks(results), *found.remarks]
        if not (dry_run or remarks):
            return Done(f"Imported: {summary}.")
        self.items = [Item("Note", remark) for remark in remarks]
        if not dry_run:
            return Done(f"Imported: {summary}.", stay=True)
        self.items += [Item(each.node, " ".join([each.outcome, ", ".join(each.changed)])) for each in results]
        return Done(f"Nothing was written. There would be {summary}.", stay=True)
