"""Give and take roles. A `project_id` of None means the system. Live tokens follow at once."""

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions import escalation
from cloudsite.identity.store import grants as store
from cloudsite.identity.store import roles, rows


def grant(caller: Caller, user_id: str, project_id: str | None, role_id: str) -> None:
    policy = policies.CREATE_GRANT if project_id else policies.CREATE_SYSTEM_GRANT
    caller.require(policy, user_id=user_id, project_id=project_id)
    with rows.locked():
        store.check_parties(user_id, project_id)
        role = roles.existing(role_id)
        escalation.require_held(caller, role.confers, "grant", on_the_system=not project_id)
        store.grant(user_id, project_id, role)


def revoke(caller: Caller, user_id: str, project_id: str | None, role_id: str) -> None:
    """The user's application credentials that lend a role they no longer have are deleted."""
    policy = policies.REVOKE_GRANT if project_id else policies.REVOKE_SYSTEM_GRANT
    caller.require(policy, user_id=user_id, project_id=project_id)
    with rows.locked():
        found = store.existing(user_id, project_id, role_id)
        escalation.require_held(caller, found.role.confers, "take away", on_the_system=not project_id)
        store.revoke(found)
