"""Keypairs belong to a user, not to a project. With no `user_id` these read the caller's own."""

from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import Caller
from compute.models import Keypair
from compute.policies import keypairs as policies
from compute.store.keypairs import missing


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
    if marker is not None and not rows.filter(name=marker).exists():
        raise BadRequest(f"marker [{marker[:255]}] not found")
    by_name = Ordering(Keypair, [SortKey("name")], tie_break="name")
    return list(by_name.apply(rows, None if marker is None else [marker])[:limit])
