"""Routers, with their gateways, subnets and static routes."""

from dataclasses import replace
from uuid import UUID

from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    EditDialog,
    Item,
    choice,
    dialog,
    lines,
    switch,
    text,
)
from cloudsite.console.queries import names, networking
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import called
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField, NotFound
from cloudsite.core.policy import Caller
from cloudsite.network import backend, policies
from cloudsite.network.actions import routers as actions
from cloudsite.network.models import Router, Subnet
from cloudsite.network.queries import floating_ips, resources
from cloudsite.network.store.routers import Gateway

_GATEWAY = "The external network by which its subnets reach the outside."

plain_page("routers", policies.ROUTER.get)


@panel("routers", policies.ROUTER.get, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(networking.routers(visit.caller, visit.get("q")), size=20)
    owners = names.of_owners(visit.caller, (each.project_id for each in shown))
    return {"page": shown, "projects": owners, "routes": backend.can_route()}


def _find(caller: Caller, id: str) -> Router:
    return resources.get(caller, Router, id.partition("/")[0])


def _subnet_name(subnet: Subnet) -> str:
    return f"{called(subnet.network)} · {subnet.cidr}"


def _gateway(network_id: str) -> Gateway:
    return Gateway(UUID(network_id) if network_id else None)


@dialog("create-router", policies.ROUTER.create.policy, "Create router")
class Create(Dialog):
    name = text("Name")
    gateway = choice("Gateway", _GATEWAY, required=False)
    subnet = choice("First subnet", "Others can be connected afterwards.", required=False)

    def prepare(self) -> None:
        caller = self.caller
        self.about = f"In project {caller.project_name}."
        self.offer_named("gateway", floating_ips.list_external_networks(caller), none="No gateway")
        free = networking.unrouted_subnets(caller, caller.project)[:MOST_CHOICES]
        self.offer("subnet", [*((str(each.pk), _subnet_name(each)) for each in free), ("", "None yet")])

    def perform(self) -> str:
        caller, given = self.caller, self.cleaned_data
        fields = actions.Fields(
            {"name": given["name"]}, _gateway(given["gateway"]) if given["gateway"] else None
        )
        with transaction(CONTROL):  # A subnet that is refused leaves no router behind.
            router = actions.create(caller, caller.project, fields)
            if given["subnet"]:
                actions.add_subnet(caller, router, given["subnet"])
        return f"Created {given['name']}."


@dialog("edit-router", policies.ROUTER.update.policy, "Edit")
class Edit(EditDialog):
    find = _find
    name = text("Name")
    gateway = choice("Gateway", _GATEWAY, required=False)
    routes = lines("Static routes", "One to a line, as in 10.9.0.0/16 via 192.168.0.7.", longest=8192)
    admin_state_up = switch("Switched on")

    def prepare(self) -> None:
        self.offer_named("gateway", floating_ips.list_external_networks(self.caller), none="No gateway")
        routes = "\n".join(f"{destination} via {hop}" for destination, hop in self.subject.routes)
        self.initial = {"gateway": networking.gateway_of(self.subject) or "", "routes": routes}

    def caution(self) -> str:
        if self.changes.get("admin_state_up") is False:
            return "All traffic through it stops, that of its floating IPs too."
        if "gateway" in self.changes and self.initial["gateway"]:
            return "Its subnets lose their present way to the outside, and every connection that way."
        return ""

    def perform(self) -> str:
        changes = self.changes
        gateway = _gateway(changes.pop("gateway")) if "gateway" in changes else None
        if gateway and gateway.network_id and self.initial["gateway"] and not self.subject.enable_snat:
            gateway = replace(gateway, enable_snat=False)  # A new gateway would turn it on.
        if "routes" in changes:
            words = [line.replace(" via ", " ").split() for line in changes["routes"].splitlines()]
            if any(len(each) not in (0, 2) for each in words):
                raise InvalidField("routes", "Each line must be a range, “via”, and an address.")
            changes["routes"] = list(filter(None, words))
        fields = actions.Fields(actions.Columns(**changes), gateway)  # type: ignore[typeddict-item]
        return f"Saved {called(actions.update(self.caller, self.subject, fields))}."


@dialog("connect-subnet", policies.ADD_INTERFACE, "Connect subnet")
class Connect(Dialog):
    find = _find
    title = "Connect a subnet to {}"
    submit = "Connect"
    subnet = choice("Subnet")

    def prepare(self) -> None:
        free = networking.unrouted_subnets(self.caller, self.subject.project_id)[:MOST_CHOICES]
        none = (
            "Each subnet of this project has a router already, or no gateway address. Create a network first."
        )
        self.offer("subnet", ((str(each.pk), _subnet_name(each)) for each in free), if_none=none)

    def perform(self) -> str:
        actions.add_subnet(self.caller, self.subject, self.cleaned_data["subnet"])
        return f"Connected {self.names[self.cleaned_data['subnet']]} to {self.called}."


@dialog("disconnect-subnet", policies.REMOVE_INTERFACE, "Disconnect", danger=True)
class Disconnect(Dialog):
    """Its id is the router's and the subnet's, with a slash between."""

    find = _find
    warning = "Its servers can then reach no other subnet and not the outside, nor be reached from there."

    def prepare(self) -> None:
        connected = {str(each.pk): each for each in networking.subnets_on(self.subject)}
        if (subnet := connected.get(self.id.partition("/")[2])) is None:
            raise NotFound("That subnet has been disconnected already.")
        self.subnet, self.title = subnet, f"Disconnect {_subnet_name(subnet)} from {self.called}?"
        self.names |= {str(subnet.pk): subnet.cidr, str(self.subject.pk): self.called}

    def perform(self) -> str:
        actions.remove_interface(self.caller, self.subject, port_id=None, subnet_id=self.subnet.pk)
        return f"Disconnected {self.subnet.cidr}."


@dialog("delete-router", policies.ROUTER.delete.policy, "Delete", danger=True)
class Delete(Dialog):
    find = _find
    title = "Delete router {}?"

    def prepare(self) -> None:
        self.items = [Item(_subnet_name(each)) for each in networking.subnets_on(self.subject)]
        self.blocked = "Disconnect these subnets first." if self.items else ""

    def perform(self) -> str:
        actions.delete(self.caller, self.subject)
        return f"Deleted {self.called}."
