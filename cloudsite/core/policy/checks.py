"""The predicates that policies are made of. Each takes the caller and a mapping that describes the target."""

from collections.abc import Mapping
from typing import Any

from rules import Predicate, always_allow, always_deny

Target = Mapping[str, str | None]


def has_role(role: str) -> Predicate:
    return Predicate(lambda caller: role in caller.roles, name=f"role:{role}")


def matches(attribute: str, key: str) -> Predicate:
    """The caller's `attribute` is set and equals the target's `key`."""

    def check(caller: Any, target: Target) -> bool:
        mine = getattr(caller, attribute)
        return mine is not None and mine == target.get(key)

    return Predicate(check, name=f"{attribute}:%({key})s")


def own_target(caller: Any) -> Target:
    """Something of the caller's own."""
    project_id = caller.project_id
    return {"project_id": project_id, "network:project_id": project_id, "user_id": caller.user_id}


ANYONE = always_allow
NOBODY = always_deny
ADMIN = has_role("admin")
SERVICE = has_role("service")
SYSTEM_SCOPE = Predicate(lambda caller: caller.system_scope, name="system_scope:all")
SAME_PROJECT = matches("project_id", "project_id")
SAME_USER = matches("user_id", "user_id")
PROJECT_MANAGER = has_role("manager") & SAME_PROJECT
PROJECT_MEMBER = has_role("member") & SAME_PROJECT
PROJECT_READER = has_role("reader") & SAME_PROJECT

BASE_RULES = {"context_is_admin": ADMIN, "service_api": SERVICE}
"""A policy file may refer to these as `rule:NAME`. `openstack_names` has the others."""
