"""Security groups and their rules."""

import re

from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    Done,
    EditDialog,
    Item,
    choice,
    dialog,
    only_for,
    text,
)
from cloudsite.console.queries import names, networking
from cloudsite.console.screens import Context, Visit, page, panel, plain_page
from cloudsite.console.wording import called, counted
from cloudsite.core.errors import InvalidField
from cloudsite.network import policies, ranges
from cloudsite.network.actions import security_groups as actions
from cloudsite.network.queries import rules, security_groups
from cloudsite.network.ranges import ANYWHERE

_USUAL: dict[str, tuple[str, str | None, int | None]] = {
    "ssh": ("SSH · TCP 22", "tcp", 22),
    "http": ("HTTP · TCP 80", "tcp", 80),
    "https": ("HTTPS · TCP 443", "tcp", 443),
    "icmp": ("Ping, and other ICMP", "icmp", None),
    "tcp": ("Other TCP ports", "tcp", None),
    "udp": ("UDP ports", "udp", None),
    "all": ("Everything", None, None),
}
NAMED = 50
_RANGE = "range"
_PORTS = re.compile(r"([0-9]{1,5})(?: *[-:\u2013] *([0-9]{1,5}))?")

plain_page("security-groups", policies.GROUP.get)


@panel("security-groups", policies.GROUP.get, every=10)
def table(visit: Visit) -> Context:
    caller = visit.caller
    actions.ensure_default(caller)
    shown = visit.paginate(networking.groups(caller, visit.get("q")))
    counts = networking.group_counts(shown)
    return {
        "page": shown,
        "rows": [(each, *counts[each.pk]) for each in shown if each.pk in counts],
        "projects": names.of_owners(caller, (each.project_id for each in shown)),
    }


@page("security-groups/<id>", "security-group", policies.GROUP.get)
def one_group(visit: Visit) -> Context:
    return {"title": called(security_groups.get_security_group(visit.caller, visit.id))}


@panel("security-group", policies.GROUP.get, every=10)
def details(visit: Visit) -> Context:
    group = security_groups.get_security_group(visit.caller, visit.id)
    visit.caller.require(policies.GET_RULE, **policies.target_of(group))
    shown = visit.paginate(networking.rules_of(group))
    users = names.of_servers(
        visit.caller, (each.device_id for each in networking.ports_in(visit.caller, group)[:NAMED])
    )
    rows = [(each, rules.traffic_of(each), rules.remote_of(each)) for each in shown]
    return {
        "group": group,
        "page": shown,
        "rows": rows,
        "ports": networking.group_counts([group])[group.pk][-1],
        "servers": sorted(users.items(), key=lambda each: each[1]),
    }


@dialog("create-group", policies.GROUP.create.policy, "Create security group")
class Create(Dialog):
    submit = "Create"
    name = text("Name")
    description = text("Description", required=False)

    def prepare(self) -> None:
        self.about = (
            f"In project {self.caller.project_name}. At first it lets everything out, and nothing in."
        )

    def perform(self) -> Done:
        group = actions.create(self.caller, self.caller.project, actions.Fields(**self.cleaned_data))  # type: ignore[typeddict-item]
        return Done(f"Created {group.name}.", f"/security-groups/{group.pk}")


@dialog("edit-group", policies.GROUP.update.policy, "Edit")
class Edit(EditDialog):
    find = security_groups.get_security_group
    name = text("Name")
    description = text("Description", required=False)

    def perform(self) -> str:
        changes = actions.Fields(**self.changes)  # type: ignore[typeddict-item]
        return f"Saved {actions.update(self.caller, self.subject, changes).name}."


@dialog("delete-group", policies.GROUP.delete.policy, "Delete", danger=True)
class Delete(Dialog):
    find = security_groups.get_security_group
    title = "Delete security group {}?"

    def prepare(self) -> None:
        naming = networking.rules_naming(self.caller, self.subject)
        self.items = [Item(called(each.security_group), rules.describe(each), key=each.pk) for each in naming]
        self.warning = "These rules of other groups name it, and go with it." if self.items else ""
        if ports := networking.group_counts([self.subject])[self.subject.pk][-1]:
            self.blocked = f"It is on {counted(ports, 'port')}. Remove it from their servers first."

    def perform(self) -> Done:
        actions.delete(self.caller, self.subject)
        return Done(f"Deleted {self.called}.", "/security-groups")


@dialog("add-rule", policies.CREATE_RULE, "Add rule")
class AddRule(Dialog):
    find = security_groups.get_security_group
    title = "Add a rule to {}"
    about = "It applies to every server in the group. Replies are always allowed."
    traffic = choice("Traffic")
    ports = only_for(
        "traffic",
        ("tcp", "udp"),
        text("Ports", "As in 5432 or 8000-8100. Empty is all.", required=False, longest=20),
    )
    direction = choice("Direction")
    remote = choice("The other end")
    remote_ip_prefix = only_for(
        "remote", [_RANGE], text("Addresses", "As in 203.0.113.0/24.", required=False, longest=49)
    )
    description = text("Description", required=False)

    def prepare(self) -> None:
        self.offer("traffic", ((key, words) for key, (words, _, _) in _USUAL.items()))
        self.offer("direction", [("ingress", "In to its servers"), ("egress", "Out from its servers")])
        groups = networking.groups_of(self.caller, self.subject.project_id)[:MOST_CHOICES]
        self.offer(
            "remote",
            [
                *((block, f"Any IPv{version} address") for version, block in ANYWHERE.items()),
                (_RANGE, "A range of addresses"),
                *((str(each.pk), f"The IPv4 addresses of group {called(each)}") for each in groups),
            ],
        )

    def perform(self) -> str:
        given = self.cleaned_data
        _, protocol, port = _USUAL[given["traffic"]]
        low, high = self._ports() if given["traffic"] in ("tcp", "udp") else (port, port)
        fields = actions.RuleFields(
            direction=given["direction"],
            ethertype="IPv4",
            protocol=protocol,
            port_range_min=low,
            port_range_max=high,
            description=given["description"],
        )
        if (remote := given["remote"]) in (_RANGE, *ANYWHERE.values()):
            block = ranges.address_or_block(
                given["remote_ip_prefix"] if remote == _RANGE else remote, "remote_ip_prefix"
            )
            fields |= {"remote_ip_prefix": block, "ethertype": f"IPv{ranges.version_of(block)}"}
        else:
            fields["remote_group_id"] = remote
        return f"{self.called} allows {rules.describe(actions.add_rule(self.caller, self.id, fields))}."

    def _ports(self) -> tuple[int | None, int | None]:
        if not (typed := self.cleaned_data["ports"]):
            return None, None
        if (found := _PORTS.fullmatch(typed)) and 1 <= int(found[1]) <= int(found[2] or found[1]) <= 65535:
            return int(found[1]), int(found[2] or found[1])
        raise InvalidField("ports", "Give one port from 1 to 65535, or a range with the lower one first.")


@dialog("delete-rule", policies.DELETE_RULE, "Delete", danger=True)
class DeleteRule(Dialog):
    find = security_groups.get_rule
    call = staticmethod(rules.describe)
    title = "Stop allowing {}?"
    submit = "Delete the rule"

    def prepare(self) -> None:
        group = called(self.subject.security_group)
        self.warning = f"Whatever only this rule of {group} allows is locked out, for all of its servers."

    def perform(self) -> str:
        actions.delete_rule(self.caller, self.subject)
        return "Deleted the rule."
