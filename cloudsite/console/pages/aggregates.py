"""Aggregates of hosts, and the zones that they make."""

from collections import Counter

from cloudsite.console.dialogs import (
    Dialog,
    EditDialog,
    Item,
    as_lines,
    changed_pairs,
    dialog,
    lines,
    listed,
    text,
)
from cloudsite.console.queries import matching
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import some
from cloudsite.core.errors import CloudError, Conflict, InvalidField
from compute.actions import aggregates as actions
from compute.policies import aggregates as policies
from compute.queries import aggregates, hosts
from compute.store import zones

_ZONE = "Members choose a zone when they launch. A host is in one zone at most."

plain_page("aggregates", policies.LIST)


@panel("aggregates", policies.LIST, every=10)
def table(visit: Visit) -> Context:
    found = [
        each for each in aggregates.every(visit.caller) if matching.fits(visit.get("q"), each.name, each.uuid)
    ]
    zone_of = zones.zones_of_hosts()
    counts = Counter(zone_of[name] for name in hosts.names_in(hosts.cells_with_hosts()))
    return {"page": visit.paginate(found), "zones": sorted(counts.items())}


class _Described(Dialog):
    name = text("Name")
    availability_zone = text("Zone", _ZONE, required=False)

    def clean_availability_zone(self) -> str | None:
        return self.cleaned_data["availability_zone"] or None


@dialog("create-aggregate", policies.CREATE, "Create aggregate")
class Create(_Described):
    def perform(self) -> str:
        made = actions.create(self.caller, self.cleaned_data["name"], self.cleaned_data["availability_zone"])
        return f"Created {made.name}. Add its hosts next."


@dialog("edit-aggregate", policies.UPDATE, "Edit")
class Edit(_Described, EditDialog):
    find = aggregates.find
    metadata = lines(
        "Metadata", "One key=value to a line. A flavor's extra specs can ask for these.", longest=65535
    )

    def prepare(self) -> None:
        self.initial = {"metadata": as_lines(self.subject.metadata)}

    def perform(self) -> str:
        changes = self.changes
        pairs = (
            changed_pairs("metadata", self.subject.metadata, changes.pop("metadata"))
            if "metadata" in changes
            else {}
        )
        if changes:
            actions.update(self.caller, self.id, changes)
        if pairs:
            actions.set_metadata(self.caller, self.id, pairs)
        return f"Saved {self.cleaned_data['name']}."


@dialog("choose-hosts", policies.ADD_HOST, "Hosts")
class ChooseHosts(EditDialog):
    find = aggregates.find
    title = "The hosts of {}"
    members = lines("Hosts", "Their names, one to a line.", longest=2**20)

    def prepare(self) -> None:
        self.held = {each.name for each in self.subject.hosts.all()}
        self.initial = {"members": "\n".join(sorted(self.held))}

    def perform(self) -> str:
        wanted = set(listed(self.cleaned_data["members"]))
        if unknown := wanted - {each.name for each in hosts.mappings()}:
            raise InvalidField("members", f"There is no host called {some(sorted(unknown))}.")
        changes = [(actions.add_host, name) for name in sorted(wanted - self.held)]
        changes += [(actions.remove_host, name) for name in sorted(self.held - wanted)]
        for done, (change, name) in enumerate(changes):
            try:
                change(self.caller, self.id, name)
            except CloudError as error:
                raise Conflict(
                    f"{done} of {len(changes)} changes were made. {name}: {error.message}"
                ) from None
        return f"Saved the hosts of {self.called}."


@dialog("delete-aggregate", policies.DELETE, "Delete", danger=True)
class Delete(Dialog):
    find = aggregates.find
    title = "Delete aggregate {}?"

    def prepare(self) -> None:
        self.items = [Item(each.name) for each in self.subject.hosts.all()]
        self.blocked = "Take these hosts out of it first." if self.items else ""

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
