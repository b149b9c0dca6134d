"""Keypairs belong to a user, not to a project. With no `user_id` these read the caller's own."""

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Marker, Paging, window
from cloudsite.core.policy import Caller
from compute.models import Keypair
from compute.policies import keypairs as policies
from compute.queries.markers import unknown_name
from compute.store.keypairs import missing

_MARKER = Marker("name", unknown_name)


def find(caller: Caller, name: str, user_id: str | None = None) -> Keypair:
    owner = user_id or caller.user_id
    caller.require(policies.SHOW, user_id=owner)
    keypair = Keypair.objects.filter(user_id=owner, name=name).first()
    if keypair is None:
        raise missing(name, owner)
    return keypair


def page(
    caller: Caller, user_id: str | None = None, marker: str | None = None, limit: int | None = None
) -> list[Keypair]:
    owner = user_id or caller.user_id
    caller.require(policies.LIST, user_id=owner)
    rows = Keypair.objects.filter(user_id=owner)
    return list(window(rows, Paging(limit, marker, [SortKey("name")]), markers=rows, marker=_MARKER))
