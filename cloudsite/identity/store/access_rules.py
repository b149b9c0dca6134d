"""Access rules. Each belongs to a user, whose credentials may share it, and outlasts them."""

from collections.abc import Mapping, Sequence

from cloudsite.core.errors import Forbidden, InvalidField
from cloudsite.identity.models import AccessRule, ApplicationCredential
from cloudsite.identity.store import rows

MOST_FOR_A_USER = 1000
_PARTS = ("service", "method", "path")


def find_or_create(user_id: str, wanted: Sequence[Mapping[str, str]]) -> list[AccessRule]:
    """Each is given by its `id`, or by its `service`, `method` and `path`."""
    found = {rule.id: rule for rule in (_find_or_create(user_id, each) for each in wanted)}
    if found and AccessRule.objects.filter(user=user_id).count() > MOST_FOR_A_USER:
        raise Forbidden(f"A user can have at most {MOST_FOR_A_USER} access rules. Delete some unused ones.")
    return list(found.values())


def _find_or_create(user_id: str, wanted: Mapping[str, str]) -> AccessRule:
    parts = {name: wanted[name] for name in _PARTS if name in wanted}
    if "id" in wanted:
        rule = rows.one(AccessRule.objects.filter(user=user_id), wanted["id"])
        if not parts.items() <= rule.as_json().items():
            raise InvalidField("access_rules", f"The rule {rule.id} says something else. Leave its id out.")
        return rule
    if len(parts) < len(_PARTS):
        raise InvalidField("access_rules", "Each needs a service, a method and a path, or else an id.")
    return AccessRule.objects.get_or_create(defaults=None, user_id=user_id, **parts)[0]


def delete(rule: AccessRule) -> None:
    credentials = ApplicationCredential.objects.filter(user=rule.user_id)
    for name, copies in credentials.values_list("name", "access_rules"):
        if rule.as_json() in (copies or ()):
            raise Forbidden(f"The application credential {name} uses this access rule. Delete that first.")
    rule.delete()
