"""A project's limits, and how much of them it uses."""

from cloudsite.core.errors import Conflict
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.core.quotas import engine
from cloudsite.core.quotas.engine import Quotas, Resource, rows_of
from cloudsite.network import policies
from cloudsite.network.models import Network, Port, Quota, Rule, SecurityGroup, Subnet
from cloudsite.network.queries import held_addresses

UNLIMITED = engine.UNLIMITED
SUBNET_SHARE = "subnet_share"
DEFAULTS = {
    name: Option(f"quota_{name}s", limit, f"A project's default limit on {name}s. -1 is no limit.")
    for name, limit in (
        ("network", 100),
        ("subnet", 100),
        ("port", 500),
        ("security_group", 10),
        ("security_group_rule", 100),
    )
} | {
    SUBNET_SHARE: Option(
        "quota_subnet_share",
        50,
        "The percentage of a shared subnet's pools that a project other than its owner may hold, by default. "
        "-1 is no limit.",
    )
}
NOT_OFFERED = ("floatingip", "router", "rbac_policy", "subnetpool")

_COUNTS = {
    "network": rows_of(Network.objects.all()),
    "subnet": rows_of(Subnet.objects.all()),
    # Compute's quota bounds the ports made for servers, so a boot need not count them.
    "port": rows_of(Port.objects.filter(made_for_server=False)),
    "security_group": rows_of(SecurityGroup.objects.all()),
    "security_group_rule": rows_of(Rule.objects.all()),
    SUBNET_SHARE: held_addresses.largest_share,
}


def _refusal(resource: str, limit: int) -> Conflict:
    return Conflict(f"Quota exceeded for resources: ['{resource}']. The limit is {limit}.", "OverQuota")


QUOTAS = Quotas(
    "network",
    {name: Resource(DEFAULTS[name], count) for name, count in _COUNTS.items()},
    refusal=_refusal,
    not_offered=NOT_OFFERED,
    own_limits=Quota.objects.all(),
)


def defaults() -> dict[str, int]:
    return QUOTAS.defaults()


def limits_of(project_id: str) -> dict[str, int]:
    return QUOTAS.limits(project_id)


def used(project_id: str, resource: str) -> int:
    return QUOTAS.used(project_id, resource)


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
