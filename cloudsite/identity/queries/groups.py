"""Groups, their members and their roles. A `project_id` of None means the system."""

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Group, GroupGrant, Membership, Role, User
from cloudsite.identity.queries import users
from cloudsite.identity.queries.paging import EVERYTHING, Listing
from cloudsite.identity.store import groups as store


def get(caller: Caller, group_id: str) -> Group:
    caller.require(policies.GET_GROUP)
    return store.existing(group_id)


def search(caller: Caller, listing: Listing = EVERYTHING) -> list[Group]:
    caller.require(policies.LIST_GROUPS)
    return listing.of(Group.objects.all())


def of_user(caller: Caller, user_id: str, listing: Listing = EVERYTHING) -> list[Group]:
    users.get(caller, user_id)
    caller.require(policies.LIST_USER_GROUPS, user_id=user_id)
    return listing.of(Group.objects.filter(memberships__user=user_id))


def members(
    caller: Caller, group_id: str, listing: Listing = EVERYTHING, *, enabled: bool | None = None
) -> list[User]:
    caller.require(policies.LIST_MEMBERS)
    inside = Membership.objects.filter(group=store.existing(group_id)).values("user")
    return listing.of(users.that_are(enabled).filter(pk__in=inside))


def check_member(caller: Caller, group_id: str, user_id: str) -> None:
    caller.require(policies.CHECK_MEMBER)
    store.existing_membership(group_id, user_id)


def roles_of(caller: Caller, group_id: str, project_id: str | None) -> list[Role]:
    policy = policies.LIST_GRANTS if project_id else policies.LIST_GROUP_SYSTEM_GRANTS
    caller.require(policy, user_id=None, project_id=project_id)
    store.check_parties(group_id, project_id)
    granted = GroupGrant.objects.filter(group=group_id, project=project_id)
    return EVERYTHING.of(Role.objects.filter(pk__in=granted.values("role")))


def check_grant(caller: Caller, group_id: str, project_id: str | None, role_id: str) -> None:
    policy = policies.CHECK_GRANT if project_id else policies.CHECK_GROUP_SYSTEM_GRANT
    caller.require(policy, user_id=None, project_id=project_id)
    store.existing_grant(group_id, project_id, role_id)
