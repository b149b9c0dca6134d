"""Give and take roles. A `project_id` of None means the system. Live tokens follow at once."""

from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions import ranks
from cloudsite.identity.actions.writing import in_turn
from cloudsite.identity.models import ApplicationCredential, Grant
from cloudsite.identity.queries import grants, roles


def grant(caller: Caller, user_id: str, project_id: str | None, role_id: str) -> None:
    policy = policies.CREATE_GRANT if project_id else policies.CREATE_SYSTEM_GRANT
    caller.require(policy, user_id=user_id, project_id=project_id)
    with in_turn():
        grants.check_parties(user_id, project_id)
        role = roles.existing(role_id)
        ranks.require_held(caller, role.confers, "grant", on_the_system=not project_id)
        Grant.objects.get_or_create(user_id=user_id, project_id=project_id, role=role)


def revoke(caller: Caller, user_id: str, project_id: str | None, role_id: str) -> None:
    """The user's application credentials that lend a role they no longer have are deleted."""
    policy = policies.REVOKE_GRANT if project_id else policies.REVOKE_SYSTEM_GRANT
    caller.require(policy, user_id=user_id, project_id=project_id)
    with in_turn():
        found = grants.existing(user_id, project_id, role_id)
        ranks.require_held(caller, found.role.confers, "take away", on_the_system=not project_id)
        found.delete()
        left = grants.held(user_id, project_id)
        credentials = ApplicationCredential.objects.select_for_update().filter(
            user=user_id, project=project_id
        )
        for credential in credentials.prefetch_related("roles"):
            if any(role.name.lower() not in left for role in credential.roles.all()):
                credential.delete()
