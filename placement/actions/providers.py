"""Create, rename, move and delete resource providers."""

from cloudsite.core.policy import Caller
from placement import policies
from placement.store import providers


def create_provider(caller: Caller, uuid: str, name: str, parent: str | None = None) -> providers.Saved:
    caller.require(policies.CREATE_PROVIDER)
    return providers.create(uuid, name, parent)


def update_provider(
    caller: Caller,
    uuid: str,
    name: str,
    parent: str | providers.Keep | None = providers.Keep.PARENT,
    *,
    may_reparent: bool = True,
) -> providers.Saved:
    caller.require(policies.UPDATE_PROVIDER)
    return providers.update(uuid, name, parent, may_reparent=may_reparent)


def delete_provider(caller: Caller, uuid: str) -> None:
    caller.require(policies.DELETE_PROVIDER)
    providers.delete(uuid)
