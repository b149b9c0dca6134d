"""A server's interfaces, security groups and floating IPs, and the command that reaches it."""

import re
from contextlib import ExitStack, suppress

from cloudsite.console.dialogs import MOST_CHOICES, choice, dialog, text
from cloudsite.console.pages.floating_ips import FloatingIpChoice
from cloudsite.console.pages.server_changes import OnServer
from cloudsite.console.queries import lists, networking, reaching, storage
from cloudsite.console.screens import Context, Visit, panel
from cloudsite.console.wording import called, some
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import BadRequest, Forbidden, NotFound
from cloudsite.core.policy import Caller
from cloudsite.images import queries as images
from cloudsite.network import backend, ranges
from cloudsite.network import policies as network_policies
from cloudsite.network import service as network
from cloudsite.network.actions import floating_ips
from cloudsite.network.queries.reachability import Verdict
from cloudsite.network.queries.rules import Traffic
from compute import states
from compute.actions import networking as actions
from compute.models import Server
from compute.policies import server_actions as policies
from compute.policies import servers as server_policies
from compute.queries import servers

_USER = re.compile("[a-z_][a-z0-9_-]{0,31}")
_USERS = {"rhel": "cloud-user", "centos": "cloud-user", "fedora": "fedora", "rocky": "rocky"}
_USERS |= {name: name for name in ("ubuntu", "debian", "almalinux", "alpine", "cirros", "freebsd")}
"""By distribution, the account that its cloud images give the keypair to."""


@panel("ports", server_policies.SHOW, every=5)
def ports(visit: Visit) -> Context:
    place = servers.locate(visit.caller, visit.id)
    found = networking.interfaces(place.uuid)
    return {
        "interfaces": found,
        "groups": list(dict.fromkeys(group for each in found for group in each.groups)),
        "groups_differ": len({frozenset(each.groups) for each in found}) > 1,
        "routes": backend.can_route(),
        "gone": place.queued_for_delete,
    }


@panel("connect", server_policies.SHOW, every=5)
def connect(visit: Visit) -> Context:
    caller = visit.caller
    place = servers.locate(caller, visit.id)
    found = networking.interfaces(place.uuid)
    floating = [each.ip for interface in found for each in interface.floating]
    fixed = sorted((ip for interface in found for ip in interface.ips), key=ranges.version_of)
    if not fixed:
        return {}
    try:
        server = servers.get(caller, visit.id)
    except (DatabaseUnavailable, servers.NoSuchServer):
        return {}
    values: Context = {
        "user": _user_of(caller, server),
        "ip": (floating or fixed)[0],
        "server": server,
        "routes": backend.can_route(),
    }
    if floating:
        with suppress(Forbidden, BadRequest):
            last = reaching.ask(caller, reaching.INTERNET, floating[0], Traffic("tcp", 22)).steps[-1]
            is_about_the_network = not last.text.startswith(reaching.ALLOWED)
            values["closed"] = last if last.verdict is Verdict.NO and is_about_the_network else None
    return values | {"is_private": not (floating or any(each.port.network.external for each in found))}


def _user_of(caller: Caller, server: Server) -> str:
    """Empty if its image does not say. Anyone can write an image's properties, and this goes into a shell."""
    known: dict[str, str] = {}
    with suppress(Forbidden):
        if server.boots_from_volume:
            roots = (
                each for each in storage.of_servers(caller, [str(server.uuid)]) if each.attachment.is_root
            )
            known = next((each.image_metadata or {} for each in roots), {})
        elif image := images.find(caller, server.image_id):
            known = {**image.properties, "image_name": image.name or ""}
    if _USER.fullmatch(named := known.get("os_admin_user", "")):
        return named
    hint = f"{known.get('os_distro', '')} {known.get('image_name', '')}".lower()
    return next((user for distribution, user in _USERS.items() if distribution in hint), "")


@dialog("attach-interface", policies.ATTACH_INTERFACE, "Add interface")
class AttachInterface(OnServer):
    transition = states.ATTACH_INTERFACE
    title = "Add an interface to {}"
    about = "It begins in the security group default, whatever groups the others are in."
    network = choice("Network")
    fixed_ip = text("Address", "Leave it empty for any free one.", required=False, longest=45)

    def prepare(self) -> None:
        super().prepare()
        usable = lists.usable_networks(self.caller, self.subject.project_id)[:MOST_CHOICES]
        self.offer_named("network", usable, if_none="There is no network to join. Create one under Networks.")

    def perform(self) -> str:
        given = self.cleaned_data
        ip = ranges.canonical(given["fixed_ip"], "fixed_ip") if given["fixed_ip"] else None
        actions.attach_interface(self.caller, self.id, network.NetworkRequest(given["network"], ip))
        return f"Added an interface on {self.names[given['network']]} to {self.called}."


class _OnInterface(OnServer):
    """Its id is the server's and the port's, with a slash between."""

    def prepare(self) -> None:
        super().prepare()
        self.server_id, _, self.port_id = self.id.partition("/")
        for each in networking.interfaces(self.subject.uuid):
            if str(each.port.pk) == self.port_id:
                self.interface = each
                return
        raise NotFound(f"{self.called} no longer has that interface.")


@dialog("detach-interface", policies.DETACH_INTERFACE, "Detach", danger=True)
class DetachInterface(_OnInterface):
    transition = states.DETACH_INTERFACE
    title = "Detach an interface from {}?"

    def prepare(self) -> None:
        super().prepare()
        ips = [*self.interface.ips, *(each.ip for each in self.interface.floating)]
        self.about = f"It is on {called(self.interface.port.network)}."
        self.warning = f"The server loses {some(ips, 10) or 'the interface'}, and every connection that way."

    def perform(self) -> str:
        actions.detach_interface(self.caller, self.server_id, self.port_id)
        return f"Detaching the interface from {self.called}."


@dialog("add-floating-ip", network_policies.FLOATING_IP.update.policy, "Add floating IP")
class AddFloatingIp(FloatingIpChoice, _OnInterface):
    transition = states.UPDATE
    title = "Give {} a floating IP"
    floating_ip = choice("Floating IP")

    def prepare(self) -> None:
        super().prepare()
        self.about = (
            f"The outside reaches {self.interface.first_ipv4} through it, "
            "as far as its security groups allow."
        )
        if not self.interface.first_ipv4:
            self.about, self.blocked = "", "This interface has no IPv4 address."
        none = "This cloud has no external network to take one from."
        self.offer("floating_ip", self.floating_choices(self.subject.project_id), if_none=none)

    def perform(self) -> str:
        with ExitStack() as undo:
            (taken,) = self.take_floating_ips(
                self.subject.project_id, self.interface.port.network_id, 1, undo
            )
            floating_ips.update(
                self.caller, taken, {"port_id": self.port_id, "fixed_ip": self.interface.first_ipv4}
            )
            undo.pop_all()
        return f"{taken.ip} leads to {self.called}."


@dialog("join-group", policies.ADD_SECURITY_GROUP, "Add group")
class JoinGroup(OnServer):
    transition = states.UPDATE
    title = "Add {} to a security group"
    about = "All of its interfaces then allow what the group's rules do, as well."
    group = choice("Security group")

    def prepare(self) -> None:
        super().prepare()
        found = networking.interfaces(self.subject.uuid)
        own = networking.groups_of(self.caller, self.subject.project_id)[:MOST_CHOICES]
        others = [group for group in own if any(group not in each.groups for each in found)]
        self.offer_named("group", others, if_none="There is no other group. Create one under Networks.")

    def perform(self) -> str:
        actions.add_security_group(self.caller, self.id, self.cleaned_data["group"])
        return f"{self.called} is in {self.names[self.cleaned_data['group']]}."


@dialog("leave-group", policies.REMOVE_SECURITY_GROUP, "Remove", danger=True)
class LeaveGroup(OnServer):
    """Its id is the server's and the group's, with a slash between."""

    transition = states.UPDATE

    def prepare(self) -> None:
        super().prepare()
        self.server_id, _, self.group_id = self.id.partition("/")
        groups = {
            str(g.pk): called(g) for each in networking.interfaces(self.subject.uuid) for g in each.groups
        }
        if self.group_id not in groups:
            raise NotFound(f"{self.called} is no longer in that group.")
        self.title = f"Take {self.called} out of {groups[self.group_id]}?"
        self.warning = "Whoever reaches it by this group's rules alone is locked out."
        if len(groups) == 1:
            self.warning = "This is its last group, so no traffic at all is let in or out."

    def perform(self) -> str:
        actions.remove_security_group(self.caller, self.server_id, self.group_id)
        return f"{self.called} has left the group."
