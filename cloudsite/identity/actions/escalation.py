"""Guards against privilege escalation: whatever the policy file says, nobody acts above their own roles."""

from collections.abc import Iterable

from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Grant, GroupGrant


def require_held(caller: Caller, names: Iterable[str], doing: str, *, on_the_system: bool = False) -> None:
    """`names` are roles in lower case. One on the system is above the same one on a project."""
    held = caller.roles if caller.system_scope or not on_the_system else frozenset()
    if set(names) - held and not caller.may(policies.ABOVE_OWN_ROLES):
        raise Forbidden(f"You cannot {doing} a role that you do not have. {policies.ABOVE_OWN_ROLES.refusal}")


def require_not_above(caller: Caller, user_id: str) -> None:
    """Whoever sets a user's password can log in as them, and so gains all of their roles."""
    if acts_as_self(caller, user_id):
        return
    for project_id, names in Grant.objects.filter(user=user_id).values_list("project", "role__confers"):
        require_held(caller, names, "change or delete a user who has", on_the_system=project_id is None)


def require_holds_all_of(caller: Caller, group_id: str, doing: str) -> None:
    """A group's members have its roles in every project, and no policy's target narrows that to one.

    So the caller's roles count only in their own project, unless they hold them on the system.
    """
    for project_id, names in GroupGrant.objects.filter(group=group_id).values_list(
        "project", "role__confers"
    ):
        require_held(
            caller, names, doing, on_the_system=project_id is None or project_id != caller.project_id
        )


def acts_as_self(caller: Caller, user_id: str) -> bool:
    """Whether the caller is that user, and not a program to which they have lent some of their roles."""
    return user_id == caller.user_id and not caller.by_credential
