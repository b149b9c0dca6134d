"""A project's limits, and how much of them it uses. Use is counted from the rows, so it cannot drift."""

from typing import Any

from django.db.models import QuerySet

from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Network, Port, Quota, Rule, SecurityGroup, Subnet

UNLIMITED = -1
DEFAULTS = {
    name: Option(f"quota_{name}s", limit, f"A project's default limit on {name}s. -1 is no limit.")
    for name, limit in (
        ("network", 100),
        ("subnet", 100),
        ("port", 500),
        ("security_group", 10),
        ("security_group_rule", 100),
    )
}
NOT_OFFERED = ("floatingip", "router", "rbac_policy", "subnetpool")

_COUNTED: dict[str, QuerySet[Any]] = {
    "network": Network.objects.all(),
    "subnet": Subnet.objects.all(),
    # Compute's quota bounds the ports made for servers, so a boot need not count them.
    "port": Port.objects.filter(made_for_server=False),
    "security_group": SecurityGroup.objects.all(),
    "security_group_rule": Rule.objects.all(),
}


def defaults() -> dict[str, int]:
    return {name: option.value for name, option in DEFAULTS.items()} | dict.fromkeys(NOT_OFFERED, 0)


def limits_of(project_id: str) -> dict[str, int]:
    return defaults() | dict(Quota.objects.filter(project_id=project_id).values_list("resource", "limit"))


def used(project_id: str, resource: str) -> int:
    return _COUNTED[resource].filter(project_id=project_id).count() if resource in _COUNTED else 0


def limits(caller: Caller, project_id: str) -> dict[str, int]:
    caller.require(policies.GET_QUOTA, project_id=project_id)
    return limits_of(project_id)


def customised(caller: Caller) -> dict[str, dict[str, int]]:
    """The limits of every project that has some of its own."""
    caller.require(policies.GET_QUOTA, project_id=None)
    found: dict[str, dict[str, int]] = {}
    for quota in Quota.objects.order_by("project_id"):
        found.setdefault(quota.project_id, defaults())[quota.resource] = quota.limit
    return found
