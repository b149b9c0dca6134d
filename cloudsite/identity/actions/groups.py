"""Groups, their members and their roles. A `project_id` of None means the system.

Live tokens follow at once, and an application credential that lends a role which its user loses is deleted.
"""

from collections.abc import Mapping
from typing import TypedDict, Unpack

from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions import escalation
from cloudsite.identity.models import Group
from cloudsite.identity.store import groups as store
from cloudsite.identity.store import roles, rows


class Changes(TypedDict, total=False):
    name: str
    description: str
    extra: Mapping[str, object]


def create(
    caller: Caller, name: str, *, description: str = "", extra: Mapping[str, object] | None = None
) -> Group:
    caller.require(policies.CREATE_GROUP)
    members.require_final(3, "A group of users")  # All else here needs a group, so this gates it too.
    with rows.locked():
        return store.create(name, description, extra or {})


def update(caller: Caller, group_id: str, **changes: Unpack[Changes]) -> Group:
    caller.require(policies.UPDATE_GROUP)
    with rows.locked():
        group = store.existing(group_id)
        rows.edit(group, changes)
    return group


def delete(caller: Caller, group_id: str) -> None:
    caller.require(policies.DELETE_GROUP)
    with rows.locked():
        group = store.existing(group_id)
        escalation.require_holds_all_of(caller, group_id, "delete a group that has")
        store.delete(group)


def add_member(caller: Caller, group_id: str, user_id: str) -> None:
    caller.require(policies.ADD_MEMBER)
    with rows.locked():
        group = store.existing(group_id)
        escalation.require_holds_all_of(caller, group_id, "add a user to a group that has")
        store.add_member(group, user_id)


def remove_member(caller: Caller, group_id: str, user_id: str) -> None:
    caller.require(policies.REMOVE_MEMBER)
    with rows.locked():
        membership = store.existing_membership(group_id, user_id)
        escalation.require_holds_all_of(caller, group_id, "remove a user from a group that has")
        store.remove_member(membership)


def grant(caller: Caller, group_id: str, project_id: str | None, role_id: str) -> None:
    policy = policies.CREATE_GRANT if project_id else policies.CREATE_GROUP_SYSTEM_GRANT
    caller.require(policy, user_id=None, project_id=project_id)
    with rows.locked():
        store.check_parties(group_id, project_id)
        role = roles.existing(role_id)
        escalation.require_held(caller, role.confers, "grant", on_the_system=not project_id)
        store.grant(group_id, project_id, role)


def revoke(caller: Caller, group_id: str, project_id: str | None, role_id: str) -> None:
    policy = policies.REVOKE_GRANT if project_id else policies.REVOKE_GROUP_SYSTEM_GRANT
    caller.require(policy, user_id=None, project_id=project_id)
    with rows.locked():
        found = store.existing_grant(group_id, project_id, role_id)
        escalation.require_held(caller, found.role.confers, "take away", on_the_system=not project_id)
        store.revoke(found)
