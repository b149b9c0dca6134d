"""Security groups and their rules, as Neutron shows and takes them."""

from collections.abc import Sequence

from cloudsite.core.http.schemas import UUID
from cloudsite.core.policy import Caller
from cloudsite.network import protocols
from cloudsite.network.actions import security_groups
from cloudsite.network.api.kinds import NAMING, OPTIONAL_TEXT, TEXT, Body, Kind, same
from cloudsite.network.models import Rule, SecurityGroup
from cloudsite.network.queries import resources

_MATCHING = {
    "security_group_id": UUID,
    "direction": {"enum": ["ingress", "egress"]},
    "ethertype": {"type": "string", "pattern": "^[Ii][Pp][Vv][46]$"},
    "protocol": {"type": ["string", "integer", "null"]},
    # The action checks these, in the words that clients expect.
    "port_range_min": {"type": ["integer", "null"]},
    "port_range_max": {"type": ["integer", "null"]},
    "remote_ip_prefix": OPTIONAL_TEXT,
    "remote_group_id": OPTIONAL_TEXT,
}


class Rules(Kind[Rule]):
    model = Rule
    name = "security_group_rule"
    columns = same(*_MATCHING)
    constants = {"remote_address_group_id": None}
    creatable = {**_MATCHING, "description": TEXT}
    required = ("security_group_id", "direction")
    numbers = ("port_range_min", "port_range_max")
    lists_default_group = True

    def present(self, caller: Caller, rows: Sequence[Rule]) -> list[Body]:
        return [
            body
            | {
                "remote_ip_prefix": rule.given_prefix or rule.remote_ip_prefix,
                "normalized_cidr": rule.remote_ip_prefix,
            }
            for rule, body in zip(rows, super().present(caller, rows), strict=True)
        ]

    def create(self, caller: Caller, project_id: str, body: Body) -> Rule:
        """A rule belongs to its group's project."""
        body["ethertype"] = "IPv" + body.get("ethertype", "4")[-1]
        body["protocol"] = protocols.parse(body.get("protocol"), "protocol")
        return security_groups.add_rule(caller, body.pop("security_group_id"), self.to_columns(body))

    def delete(self, caller: Caller, row: Rule) -> None:
        security_groups.delete_rule(caller, row)


class Groups(Kind[SecurityGroup]):
    model = SecurityGroup
    actions = security_groups
    name = "security_group"
    columns = {}
    constants = {"stateful": True, "shared": False}
    creatable = updatable = NAMING
    lists_default_group = True

    def present(self, caller: Caller, rows: Sequence[SecurityGroup]) -> list[Body]:
        bodies: dict[object, Body] = {
            body["id"]: body | {"security_group_rules": []} for body in super().present(caller, rows)
        }
        for rule in Rules().present(caller, resources.rules(bodies)):
            bodies[rule["security_group_id"]]["security_group_rules"].append(rule)
        return list(bodies.values())
