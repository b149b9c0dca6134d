"""Security groups and rules, as Compute's proxies read them."""

from cloudsite.core.policy import Caller
from cloudsite.network.models import Rule, SecurityGroup
from cloudsite.network.queries import resources


def get_security_group(caller: Caller, group_id: str) -> SecurityGroup:
    return resources.get(caller, SecurityGroup, group_id)


def get_rule(caller: Caller, rule_id: str) -> Rule:
    return resources.get(caller, Rule, rule_id)


def list_security_groups(caller: Caller, *, all_projects: bool, rows: slice) -> list[SecurityGroup]:
    """By project and name, with their `rules` fetched. `all_projects` means all that the caller can see."""
    groups = resources.visible(caller, SecurityGroup)
    if not all_projects:
        groups = groups.filter(project_id=caller.project)
    return list(groups.order_by("project_id", "name", "id").prefetch_related("rules__remote_group")[rows])
