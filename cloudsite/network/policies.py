"""Neutron's policy names. `create_network:shared` and the like guard one attribute."""

from collections.abc import Iterable
from dataclasses import dataclass

from rules import Predicate

from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, PROJECT_READER, SERVICE, Caller, Policy, has_role
from cloudsite.core.policy.checks import matches
from cloudsite.network.models import (
    SERVICE_OWNER,
    FloatingIp,
    Network,
    Port,
    Resource,
    Router,
    Rule,
    SecurityGroup,
    Subnet,
    SubnetPool,
)

_MEMBER = ADMIN | PROJECT_MEMBER
_OPERATOR = ADMIN | SERVICE
_NETWORK_OWNER = _OPERATOR | (has_role("member") & matches("project_id", "network:project_id"))
_ORDINARY_DEVICE = Predicate(
    lambda caller, target: target.get("network_device") == "False", name="not rule:network_device"
)
_PROVIDER = ("provider:network_type", "provider:physical_network", "provider:segmentation_id")


ALL_PROJECTS = Policy(
    "cloudsite:networks:all_projects",
    ADMIN,
    "See other projects' network resources, and act on them.",
)


def target(project_id: str, network: Network | None = None) -> dict[str, str | None]:
    """A thing of that project, which is or is on `network`. A security group is on none, and never shared."""
    if network is None:
        return {"project_id": project_id, "shared": "False"}
    return {
        "project_id": project_id,
        "network:project_id": network.project_id,
        "shared": str(network.shared),
        "router:external": str(network.external),
    }


def target_of(row: Resource) -> dict[str, str | None]:
    if isinstance(row, SubnetPool):
        return {"project_id": row.project_id, "shared": str(row.shared)}
    return target(row.project_id, network_of(row))


def network_of(row: Resource) -> Network | None:
    if isinstance(row, Subnet | Port):
        return row.network
    return row if isinstance(row, Network) else None


def require_reach(caller: Caller, project_id: str) -> None:
    """Neutron's files let anyone create, and count on Neutron to keep each to their own project."""
    if project_id != caller.project_id:
        caller.require(ALL_PROJECTS)


def require_in(caller: Caller, policy: Policy, project_id: str) -> None:
    """For an action on a thing of that project which is on no network."""
    caller.require(policy, **target(project_id))
    require_reach(caller, project_id)


def may_plug_into(caller: Caller, project_id: str, network: Network) -> bool:
    """Whether the caller may give that project a port on the network."""
    if network.shared or network.project_id == project_id:
        return True
    if network.external:
        return caller.may(ATTACH_EXTERNAL, **target(project_id, network))
    return caller.may(ATTACH_FOREIGN, **target(network.project_id, network))


@dataclass(frozen=True)
class Guard:
    """The policy for a create or an update, and those for the attributes that need more."""

    policy: Policy
    attributes: dict[str, Policy]

    def require(
        self,
        caller: Caller,
        project_id: str,
        using: Iterable[str] = (),
        *,
        network: Network | None = None,
        device_owner: str = "",
    ) -> None:
        """`network` is the thing itself, or the one that it is on. `device_owner` is a port's new one."""
        about = {"network:project_id": "", **target(project_id, network)}
        about["network_device"] = str(device_owner.startswith(SERVICE_OWNER))
        for policy in (self.policy, *(self.attributes[name] for name in using if name in self.attributes)):
            caller.require(policy, **about)
        require_reach(caller, project_id)


@dataclass(frozen=True)
class Policies:
    get: Policy
    create: Guard
    update: Guard
    delete: Guard
    tag: Guard


def _declare(name: str, attributes: dict[str, Predicate], fixed: Iterable[str] = ()) -> Policies:
    """The `fixed` attributes are set only by a create."""
    thing = name.replace("_", " ")

    def guard(verb: str, guarded: Iterable[str] = ()) -> Guard:
        return Guard(
            Policy(f"{verb}_{name}", _MEMBER, f"{verb.title()} a {thing}."),
            {
                each: Policy(f"{verb}_{name}:{each}", attributes[each], f"Set {each} in that {verb}.")
                for each in guarded
            },
        )

    return Policies(
        get=Policy(
            f"get_{name}", has_role("reader") | SERVICE, f"List or show a {thing} that the caller can see."
        ),
        create=guard("create", attributes),
        update=guard("update", [each for each in attributes if each not in fixed]),
        delete=guard("delete"),
        tag=Guard(Policy(f"update_{name}s_tags", _MEMBER, f"Change the tags of a {thing}."), {}),
    )


NETWORK = _declare(
    "network", dict.fromkeys(("shared", "router:external", "is_default", *_PROVIDER), ADMIN), _PROVIDER
)
GET_NETWORK = NETWORK.get
SUBNET = _declare("subnet", {})
PORT = _declare(
    "port",
    {
        "device_owner": _OPERATOR | _ORDINARY_DEVICE
    }  # Other tools trust a port that says it is part of a router.
    | dict.fromkeys(("binding:host_id", "binding:profile"), _OPERATOR)
    | dict.fromkeys(
        ("mac_address", "fixed_ips:ip_address", "port_security_enabled", "allowed_address_pairs"),
        _NETWORK_OWNER,
    ),
)
SUBNET_POOL = _declare("subnetpool", dict.fromkeys(("shared", "is_default"), ADMIN), ["shared"])
ROUTER = _declare(
    "router",
    {
        "external_gateway_info": _MEMBER,
        "external_gateway_info:network_id": _MEMBER,
        "external_gateway_info:enable_snat": ADMIN,
        "external_gateway_info:external_fixed_ips": ADMIN,
    },
)
FLOATING_IP = _declare("floatingip", {"floating_ip_address": ADMIN}, ["floating_ip_address"])
ADD_INTERFACE = Policy("add_router_interface", _MEMBER, "Connect a subnet to a router.")
REMOVE_INTERFACE = Policy("remove_router_interface", _MEMBER, "Disconnect a subnet from a router.")
ADD_ROUTES = Policy("add_extraroutes", _MEMBER, "Add static routes to a router.")
REMOVE_ROUTES = Policy("remove_extraroutes", _MEMBER, "Remove static routes from a router.")
GET_TOPOLOGY = Policy(
    "get_auto_allocated_topology", _MEMBER, "Get a network with a router, made on first use."
)
DELETE_TOPOLOGY = Policy("delete_auto_allocated_topology", _MEMBER, "Delete that network and router.")
GROUP = _declare("security_group", {})
GET_RULE = Policy("get_security_group_rule", has_role("reader") | SERVICE, "List or show the caller's rules.")
CREATE_RULE = Policy("create_security_group_rule", _MEMBER, "Add a rule to a security group.")
DELETE_RULE = Policy("delete_security_group_rule", _MEMBER, "Delete a security group's rule.")

OF: dict[type[Resource], Policies] = {
    Network: NETWORK,
    Subnet: SUBNET,
    Port: PORT,
    SecurityGroup: GROUP,
    SubnetPool: SUBNET_POOL,
    Router: ROUTER,
    FloatingIp: FLOATING_IP,
}
TO_READ = {model: policies.get for model, policies in OF.items()} | {Rule: GET_RULE}
TO_CREATE = {model: policies.create.policy for model, policies in OF.items()} | {Rule: CREATE_RULE}
TO_DELETE = {model: policies.delete.policy for model, policies in OF.items()} | {Rule: DELETE_RULE}

SEE_PROVIDER = Policy("get_network:provider:network_type", ADMIN, "See a network's provider attributes.")
SEE_BINDING = Policy("get_port:binding:host_id", _OPERATOR, "See a port's host, VIF type and profile.")
ATTACH_EXTERNAL = Policy(
    "network:attach_external_network", ADMIN, "Make a port on another project's unshared external network."
)
ATTACH_FOREIGN = Policy(
    "cloudsite:networks:attach_unshared",
    ADMIN,
    "Make a port on any other unshared network of another project.",
)
FOREIGN_ROUTER = Policy(
    "cloudsite:ports:foreign_router", _OPERATOR, "Give a port another project's router as its device_id."
)
DELETE_DEFAULT_GROUP = Policy(
    "cloudsite:security_groups:delete_default", ADMIN, "Delete a project's default security group."
)
GET_QUOTA = Policy("get_quota", ADMIN | PROJECT_READER, "Show a project's network quota.")
UPDATE_QUOTA = Policy("update_quota", ADMIN, "Change a project's network quota.")
DELETE_QUOTA = Policy("delete_quota", ADMIN, "Return a project to the default network quota.")
