"""Networks, and the ports on them."""

import re
from typing import Any

from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    Done,
    EditDialog,
    Item,
    choice,
    dialog,
    switch,
    text,
)
from cloudsite.console.pages.subnets import WithSubnet
from cloudsite.console.queries import lists, names, networking
from cloudsite.console.screens import Context, Visit, page, panel, plain_page
from cloudsite.console.wording import called
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.actions import networks as actions
from cloudsite.network.actions import ports, routers
from cloudsite.network.models import NetworkType, Port, Router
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


@page("networks/<id>", "network", policies.NETWORK.get)
def one_network(visit: Visit) -> Context:
    return {"title": called(resources.get_network(visit.caller, visit.id))}


@panel("network", policies.NETWORK.get, every=10)
def details(visit: Visit) -> Context:
    caller = visit.caller
    network = resources.get_network(caller, visit.id)
    shown = visit.paginate(networking.ports_on(caller, network))
    is_ours = caller.may(policies.NETWORK.update.policy, project_id=network.project_id)
    return {
        "network": network,
        "why": "" if is_ours else "Only a member of its project can change it.",
        "page": shown,
        "servers": names.of_servers(caller, (each.device_id for each in shown if each.position is not None)),
        "projects": names.of_owners(caller, [network.project_id]),
    }


class _Described(Dialog):
    name = text("Name")
    shared = switch("Shared with every project")

    def prepare(self) -> None:
        if not self.caller.may(policies.NETWORK.create.attributes["shared"]):
            del self.fields["shared"]


@dialog("create-network", policies.NETWORK.create.policy, "Create network")
class Create(_Described, WithSubnet):
    router = choice("Router", "It joins the network to others, and to the outside.", required=False)
    physical_network = text(
        "External, on the physical network",
        "For routers' gateways and floating IPs. Give the name that the hosts map to a bridge.",
        required=False,
        longest=64,
    )
    field_order = ("name", "cidr", "router")
    rare = ("dns_nameservers", "gateway_ip", "pool", "shared", "physical_network")

    def prepare(self) -> None:
        super().prepare()
        caller = self.caller
        self.about = f"In project {caller.project_name}."
        self.offer_optional(
            "router",
            "No router",
            lambda: [
                (str(each.pk), called(each))
                for each in networking.routers_of(caller, caller.project)[:MOST_CHOICES]
            ],
        )
        if not caller.may(policies.NETWORK.create.attributes["router:external"]):
            del self.fields["physical_network"]

    def perform(self) -> str:
        caller, given = self.caller, self.cleaned_data
        fields = actions.Fields(name=given["name"], shared=given.get("shared", False))
        if physical := given.get("physical_network"):
            if not re.fullmatch("[A-Za-z0-9_.-]+", physical):
                raise InvalidField("physical_network", "Use letters, digits and _ . - only.")
            if given.get("router"):
                raise InvalidField(
                    "router", "An external network is a router's gateway. Choose no router here."
                )
            fields |= {"external": True, "network_type": NetworkType.FLAT, "physical_network": physical}
        with transaction(CONTROL):  # A subnet that is refused leaves no network behind.
            subnet = self.add_subnet(actions.create(caller, caller.project, fields))
            if given.get("router"):
                routers.add_subnet(caller, resources.get(caller, Router, given["router"]), str(subnet.pk))
        return f"Created {given['name']}."


@dialog("edit-network", policies.NETWORK.update.policy, "Edit")
class Edit(_Described, EditDialog):
    find = resources.get_network
    admin_state_up = switch("Switched on")

    def caution(self) -> str:
        return (
            "Every server on it loses that connection." if self.changes.get("admin_state_up") is False else ""
        )

    @property
    def changes(self) -> dict[str, Any]:
        """A program that knows only the older fields must not switch it off."""
        return {k: v for k, v in super().changes.items() if k != "admin_state_up" or "shown" in self.data}

    def perform(self) -> str:
        changes = actions.Changes(**self.changes)  # type: ignore[typeddict-item]
        return f"Saved {actions.update(self.caller, self.subject, changes).name}."


@dialog("delete-network", policies.NETWORK.delete.policy, "Delete", danger=True)
class Delete(Dialog):
    find = resources.get_network
    title = "Delete network {}?"

    def prepare(self) -> None:
        self.items = [Item(subnet.cidr, subnet.name) for subnet in self.subject.subnets.all()]
        self.about = "Its subnets go with it."
        self.warning = (
            "So does every project's floating IP on it that is not in use." if self.subject.external else ""
        )

    def perform(self) -> Done:
        actions.delete(self.caller, self.subject)
        return Done(f"Deleted {self.called}.", "/networks")


@dialog("delete-loose-port", policies.PORT.delete.policy, "Delete", danger=True)
class DeletePort(Dialog):
    title = "Delete port {}?"
    about = "Its addresses are given up."

    @staticmethod
    def find(caller: Caller, id: str) -> Port:
        return resources.get(caller, Port, id)

    def prepare(self) -> None:
        self.blocked = (
            "Something is using it now." if self.subject.device_id or self.subject.device_owner else ""
        )

    def perform(self) -> str:
        ports.delete(self.caller, self.subject)
        return f"Deleted {self.called}."
