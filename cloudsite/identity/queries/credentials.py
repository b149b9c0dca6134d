from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import AccessRule, ApplicationCredential
from cloudsite.identity.queries import users
from cloudsite.identity.queries.paging import EVERYTHING, Listing
from cloudsite.identity.store.rows import one


def search(caller: Caller, user_id: str, listing: Listing = EVERYTHING) -> list[ApplicationCredential]:
    user = users.get(caller, user_id)
    caller.require(policies.LIST_CREDENTIALS, user_id=user_id)
    return listing.of(user.credentials.prefetch_related("roles"))


def get(caller: Caller, user_id: str, credential_id: str) -> ApplicationCredential:
    user = users.get(caller, user_id)
    caller.require(policies.GET_CREDENTIAL, user_id=user_id)
    return one(user.credentials.all(), credential_id)


def access_rules(caller: Caller, user_id: str) -> list[AccessRule]:
    user = users.get(caller, user_id)
    caller.require(policies.LIST_ACCESS_RULES, user_id=user_id)
    return list(AccessRule.objects.filter(user=user).order_by("service", "path", "method"))


def access_rule(caller: Caller, user_id: str, rule_id: str) -> AccessRule:
    user = users.get(caller, user_id)
    caller.require(policies.GET_ACCESS_RULE, user_id=user_id)
    return one(AccessRule.objects.filter(user=user), rule_id)
