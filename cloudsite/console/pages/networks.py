"""The list of networks, and the dialogs that create, edit and delete one."""

from cloudsite.console.dialogs import Dialog, EditDialog, Item, dialog, switch, text
from cloudsite.console.queries import lists, names
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.db import CONTROL, transaction
from cloudsite.network import policies
from cloudsite.network.actions import networks as actions
from cloudsite.network.actions import subnets
from cloudsite.network.queries import resources

plain_page("networks", policies.NETWORK.get)


@panel("networks", policies.NETWORK.get, every=10)
def table(visit: Visit) -> Context:
    caller = visit.caller
    shown = visit.paginate(lists.networks_by_name(caller, visit.get("q")))
    ports = lists.port_counts(caller, shown)
    change = policies.NETWORK.update.policy
    return {
        "page": shown,
        "rows": [(n, ports.get(n.pk, 0), caller.may(change, project_id=n.project_id)) for n in shown],
        "sees_provider": caller.may(policies.SEE_PROVIDER),
        "projects": names.of_owners(caller, (each.project_id for each in shown)),
    }


class _Described(Dialog):
    name = text("Name")
    shared = switch("Shared with every project")

    def prepare(self) -> None:
        if not self.caller.may(policies.NETWORK.create.attributes["shared"]):
            del self.fields["shared"]


@dialog("create-network", policies.NETWORK.create.policy, "Create network")
class Create(_Described):
    cidr = text("Addresses", "Its first subnet, as in 192.168.10.0/24 or fd00:10::/64.", longest=43)
    field_order = ("name", "cidr")

    def perform(self) -> str:
        caller, given = self.caller, self.cleaned_data
        name, cidr, shared = given["name"], given["cidr"], given.get("shared", False)
        version = 6 if ":" in cidr else 4
        with transaction(CONTROL):  # A subnet that is refused leaves no network behind.
            network = actions.create(caller, caller.project, {"name": name, "shared": shared})
            subnet: subnets.Fields = {"network_id": str(network.id), "cidr": cidr, "ip_version": version}
            subnets.create(caller, caller.project, subnet)
        return f"Created {name}."


@dialog("edit-network", policies.NETWORK.update.policy, "Edit")
class Edit(_Described, EditDialog):
    find = resources.get_network

    def perform(self) -> str:
        given = self.cleaned_data
        changes = actions.Changes(name=given["name"], shared=given.get("shared", self.subject.shared))
        return f"Saved {actions.update(self.caller, self.subject, changes).name}."


@dialog("delete-network", policies.NETWORK.delete.policy, "Delete", danger=True)
class Delete(Dialog):
    find = resources.get_network
    title = "Delete network {}?"
    about = "Its subnets go with it."

    def prepare(self) -> None:
        self.items = [Item(subnet.cidr, subnet.name) for subnet in self.subject.subnets.all()]

    def perform(self) -> str:
        actions.delete(self.caller, self.subject)
        return f"Deleted {self.called}."
