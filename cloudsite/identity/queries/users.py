from collections.abc import Iterable

from django.db.models import QuerySet

from cloudsite.core.policy import SYSTEM, Caller
from cloudsite.identity import policies
from cloudsite.identity.models import User
from cloudsite.identity.queries.paging import EVERYTHING, Listing
from cloudsite.identity.store.rows import one


def get(caller: Caller, user_id: str) -> User:
    return one(User.objects.all(), user_id, visible=caller.may(policies.GET_USER, user_id=user_id))


def search(caller: Caller, listing: Listing = EVERYTHING, *, enabled: bool | None = None) -> list[User]:
    """Whoever may show themselves may also find themselves by name, which is how clients look one up."""
    rows = that_are(enabled)
    if listing.name == caller.user_name and caller is not SYSTEM and caller.may(policies.GET_USER):
        return listing.of(rows.filter(pk=caller.user_id))
    caller.require(policies.LIST_USERS)
    return listing.of(rows)


def names(user_ids: Iterable[str | None]) -> dict[str, str]:
    """For ids that the caller has been shown already. A deleted user is left out."""
    return dict(User.objects.filter(pk__in=set(user_ids)).values_list("id", "name"))


def that_are(enabled: bool | None) -> QuerySet[User]:
    return User.objects.all() if enabled is None else User.objects.filter(enabled=enabled)
