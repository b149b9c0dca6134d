"""Floating IPs: their list, and allocating, associating and releasing one."""

from contextlib import ExitStack, suppress
from operator import attrgetter
from uuid import UUID

from cloudsite.console.dialogs import MOST_CHOICES, Dialog, choice, dialog, text
from cloudsite.console.queries import names, networking
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import called
from cloudsite.core.errors import CloudError, InvalidField
from cloudsite.network import backend, policies
from cloudsite.network.actions import floating_ips as actions
from cloudsite.network.models import FloatingIp
from cloudsite.network.queries import floating_ips

NEW = "new"
NO_OUTSIDE = "This cloud has no external network. An admin can create one under Networks."

plain_page("floating-ips", policies.FLOATING_IP.get)


@panel("floating-ips", policies.FLOATING_IP.get, every=5)
def table(visit: Visit) -> Context:
    caller = visit.caller
    shown = visit.paginate(networking.floating_ips(caller, visit.get("q")))
    behind = floating_ips.servers_behind(list(shown))
    return {
        "page": shown,
        "rows": [(each, behind.get(each.port_id)) for each in shown],
        "servers": names.of_servers(caller, behind.values()),
        "projects": names.of_owners(caller, (each.project_id for each in shown)),
        "routes": backend.can_route(),
    }


class FloatingIpChoice(Dialog):
    """For a dialog whose `floating_ip` is a new address, or a free one."""

    def floating_choices(self, project_id: str) -> list[tuple[str, str]]:
        if not (backend.can_route() and floating_ips.list_external_networks(self.caller)):
            return []
        free = networking.free_floating_ips(self.caller, project_id)[:MOST_CHOICES]
        return [(NEW, "A new floating IP"), *((str(each.pk), each.ip) for each in free)]

    def take_floating_ips(
        self, project_id: str, network_id: UUID, count: int, undo: ExitStack
    ) -> list[FloatingIp]:
        """For ports on that network. `undo` is given the release of those that are new."""
        if (outside := networking.outside_of(network_id)) is None:
            raise InvalidField(
                "floating_ip",
                "No router joins that network to the outside. Connect it to one under Networks, Routers.",
            )
        if (chosen := self.cleaned_data["floating_ip"]) != NEW:
            if count > 1:
                raise InvalidField("floating_ip", "An address fits one server. Choose new ones.")
            return [floating_ips.get_floating_ip(self.caller, chosen)]
        taken = []
        for _ in range(count):
            taken.append(actions.create(self.caller, project_id, {"network_id": str(outside)}))
            undo.callback(self._release, taken[-1])
        return taken

    def _release(self, floating: FloatingIp) -> None:
        with suppress(CloudError):  # The first refusal is the one to read.
            actions.delete(self.caller, floating)


@dialog("allocate-ip", policies.FLOATING_IP.create.policy, "Allocate floating IP")
class Allocate(Dialog):
    submit = "Allocate"
    network = choice("External network")
    description = text("Description", required=False)

    def prepare(self) -> None:
        self.about = f"Project {self.caller.project_name} holds it until it is released."
        self.offer_named("network", floating_ips.list_external_networks(self.caller), if_none=NO_OUTSIDE)

    def perform(self) -> str:
        given = self.cleaned_data
        fields: actions.Fields = {"network_id": given["network"], "description": given["description"]}
        return f"Allocated {actions.create(self.caller, self.caller.project, fields).ip}."


class _OnAddress(Dialog):
    find = floating_ips.get_floating_ip
    call = attrgetter("ip")

    def leads_to(self) -> str:
        """In words. Empty if it is free."""
        server = floating_ips.servers_behind([self.subject]).get(self.subject.port_id)
        name = names.of_servers(self.caller, [server]).get(str(server))
        return f"{name} ({self.subject.fixed_ip})" if name else self.subject.fixed_ip or ""


@dialog("associate-ip", policies.FLOATING_IP.update.policy, "Associate")
class Associate(_OnAddress):
    title = "Associate {}"
    port = choice("Server")

    def prepare(self) -> None:
        if now := self.leads_to():
            self.warning = f"It is taken from {now}, whose connections through it break."
        held = networking.addresses_behind(self.caller, self.subject)[:MOST_CHOICES]
        holders = {f"{each.port.pk}/{each.ip}": (each.port.device_id, each.ip) for each in held if each.port}
        servers = names.of_servers(self.caller, (server for server, _ in holders.values()))
        self.offer(
            "port",
            ((key, f"{servers.get(server, server[:8])} · {ip}") for key, (server, ip) in holders.items()),
            if_none=f"No server is on a network that a router joins to {called(self.subject.network)}.",
        )

    def perform(self) -> str:
        port_id, _, ip = self.cleaned_data["port"].partition("/")
        actions.update(self.caller, self.subject, {"port_id": port_id, "fixed_ip": ip})
        return f"{self.called} leads to {self.names[self.cleaned_data['port']]}."


@dialog("disassociate-ip", policies.FLOATING_IP.update.policy, "Disassociate")
class Disassociate(_OnAddress):
    title = "Disassociate {}?"
    about = "The project keeps the address."

    def prepare(self) -> None:
        self.warning = f"Whoever reaches {self.leads_to()} through it is locked out."
        self.blocked = "" if self.subject.port_id else "It leads nowhere already."

    def perform(self) -> str:
        actions.disassociate(self.caller, self.subject)
        return f"{self.called} is free."


@dialog("release-ip", policies.FLOATING_IP.delete.policy, "Release", danger=True)
class Release(_OnAddress):
    title = "Release {}?"

    def prepare(self) -> None:
        self.warning = "Another project may be given it, so you may not get it back."
        if now := self.leads_to():
            self.warning += f" Whoever reaches {now} through it is locked out."

    def perform(self) -> str:
        actions.delete(self.caller, self.subject)
        return f"Released {self.called}."
