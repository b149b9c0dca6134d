"""The proxy for security groups and their rules, which 2.36 removed. It knows only incoming traffic."""

from functools import partial
from typing import NoReturn

from cloudsite.core.errors import BadRequest, InvalidField, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import INTEGER, TEXT, as_integer, nullable
from cloudsite.core.http.schemas import UUID, object_of, wrapped
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import service as network
from compute import versions
from compute.actions import network_proxies as actions
from compute.api.server_bodies import Body
from compute.api.service import ComputeView
from compute.policies import network_proxies as policies

_NAMING = {"name": {**TEXT, "pattern": r"\S"}, "description": nullable(TEXT)}
_CREATE = Schema(wrapped("security_group", object_of(_NAMING, "name")))
_UPDATE = Schema(wrapped("security_group", object_of(_NAMING)))
_RULE = {
    "parent_group_id": UUID,
    "group_id": nullable(UUID),
    "cidr": nullable(TEXT),
    "ip_protocol": nullable(TEXT),
    "from_port": nullable(INTEGER),
    "to_port": nullable(INTEGER),
}
_CREATE_RULE = Schema(wrapped("security_group_rule", object_of(_RULE, "parent_group_id")))
_ANY = -1
"""As an ICMP type or code."""

_proxy = partial(endpoint, until=versions.NO_PROXY_APIS)


class SecurityGroups(ComputeView):
    """A project's security groups, with their rules for incoming traffic."""

    @_proxy(policy=policies.LIST_GROUPS)
    def get(self, request: ApiRequest) -> Response:
        caller = request.caller
        caller.require(policies.LIST_GROUPS)
        first, limit = request.integer("offset") or 0, request.page_size()
        network.security_groups.ensure_default(caller)
        groups = network.list_security_groups(
            caller, all_projects="all_tenants" in request.query, rows=slice(first, first + limit)
        )
        return Response({"security_groups": list(map(present_group, groups))})

    @_proxy(policy=policies.CREATE_GROUP, body=_CREATE)
    def post(self, request: ApiRequest) -> Response:
        group = actions.create_group(request.caller, _naming(request.json(_CREATE)))
        return Response({"security_group": present_group(group)})

    @_proxy(any_token=True)
    def delete(self, request: ApiRequest) -> NoReturn:
        """A client that was given an empty id sends this, and expects what it gets for an unknown one."""
        raise NotFound("No security group has an empty id.")


class OneSecurityGroup(ComputeView):
    """One security group."""

    @_proxy(policy=policies.SHOW_GROUP)
    def get(self, request: ApiRequest, group_id: str) -> Response:
        request.caller.require(policies.SHOW_GROUP)
        group = network.get_security_group(request.caller, _checked(group_id))
        return Response({"security_group": present_group(group)})

    @_proxy(policy=policies.UPDATE_GROUP, deferred=True, body=_UPDATE)
    def put(self, request: ApiRequest, group_id: str) -> Response:
        group = actions.update_group(request.caller, _checked(group_id), _naming(request.json(_UPDATE)))
        return Response({"security_group": present_group(group)})

    @_proxy(policy=policies.DELETE_GROUP, deferred=True, status=202)
    def delete(self, request: ApiRequest, group_id: str) -> None:
        actions.delete_group(request.caller, _checked(group_id))


class SecurityGroupRules(ComputeView):
    @_proxy(policy=policies.CREATE_RULE, deferred=True, body=_CREATE_RULE)
    def post(self, request: ApiRequest) -> Response:
        """Let in traffic from a range of addresses, or from another group's members."""
        given = request.json(_CREATE_RULE)["security_group_rule"]
        rule = actions.add_rule(request.caller, given["parent_group_id"], _rule_fields(given))
        return Response({"security_group_rule": _present_rule(rule)})


class OneSecurityGroupRule(ComputeView):
    @_proxy(policy=policies.DELETE_RULE, deferred=True, status=202)
    def delete(self, request: ApiRequest, rule_id: str) -> None:
        """Delete a rule."""
        actions.delete_rule(request.caller, _checked(rule_id))


def _checked(identifier: str) -> str:
    if not looks_like_uuid(identifier):
        raise InvalidField("id", "It must be a UUID.")
    return identifier


def _naming(body: Body) -> network.security_groups.Fields:
    given, fields = body["security_group"], network.security_groups.Fields()
    if "name" in given:
        fields["name"] = given["name"]
    if "description" in given:
        fields["description"] = given["description"] or ""
    return fields


def _rule_fields(given: Body) -> network.security_groups.RuleFields:
    """As in Nova, a group takes the place of a `cidr`, and only then may the ports be left out."""
    group_id, protocol = given.get("group_id"), given.get("ip_protocol")
    low, high = (
        None if given.get(end) is None else as_integer(end, given[end], _ANY, 65535)
        for end in ("from_port", "to_port")
    )
    if not group_id and (not protocol or low is None or high is None):
        raise BadRequest("Not enough parameters to build a valid rule. Give ip_protocol and both ports.")
    cidr = None if group_id else given.get("cidr") or "0.0.0.0/0"
    fields = network.security_groups.RuleFields(
        direction="ingress",
        ethertype="IPv6" if ":" in (cidr or "") else "IPv4",
        protocol=network.parse_protocol(protocol, "ip_protocol"),
        port_range_min=None if low == _ANY else low,
        port_range_max=None if high == _ANY else high,
        remote_ip_prefix=cidr,
        remote_group_id=group_id,
    )
    if fields["protocol"] in ("tcp", "udp") and _ANY in (low, high):
        raise InvalidField("from_port", "TCP and UDP ports are from 1 to 65535.")
    return fields


def present_group(group: network.SecurityGroup) -> Body:
    return {
        "id": group.id,
        "name": group.name,
        "description": group.description,
        "tenant_id": group.project_id,
        "rules": [_present_rule(rule) for rule in group.rules.all() if rule.direction == "ingress"],
    }


def _present_rule(rule: network.Rule) -> Body:
    """Nova spells out the range of a protocol that has no ports given."""
    low, high = rule.port_range_min, rule.port_range_max
    if rule.protocol and low is None:
        low, high = (1, 65535) if rule.protocol in ("tcp", "udp") else (_ANY, _ANY)
    elif rule.protocol and high is None:
        high = _ANY
    remote, anywhere = rule.remote_group, "0.0.0.0/0" if rule.ethertype == "IPv4" else "::/0"
    return {
        "id": rule.id,
        "parent_group_id": rule.security_group_id,
        "ip_protocol": rule.protocol,
        "from_port": low,
        "to_port": high,
        "group": {"name": remote.name, "tenant_id": remote.project_id} if remote else {},
        "ip_range": {} if remote else {"cidr": rule.given_prefix or rule.remote_ip_prefix or anywhere},
    }


urlpatterns = [
    route("os-security-groups", SecurityGroups),
    route("os-security-groups/{group_id}", OneSecurityGroup),
    route("os-security-group-rules", SecurityGroupRules),
    route("os-security-group-rules/{rule_id}", OneSecurityGroupRule),
]
