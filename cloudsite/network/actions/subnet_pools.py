"""Create, change and delete subnet pools."""

from typing import TypedDict

from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import SubnetPool
from cloudsite.network.store import subnet_pools


class Changes(TypedDict, total=False):
    name: str
    description: str
    prefixes: list[str]
    min_prefixlen: int
    default_prefixlen: int
    max_prefixlen: int
    default_quota: int | None
    is_default: bool


class Fields(Changes, total=False):
    shared: bool
    ip_version: int


def create(caller: Caller, project_id: str, fields: Fields) -> SubnetPool:
    policies.SUBNET_POOL.create.require(caller, project_id, [name for name, value in fields.items() if value])
    return subnet_pools.create(project_id, fields)


def update(caller: Caller, pool: SubnetPool, changes: Changes) -> SubnetPool:
    changed = [name for name, value in changes.items() if value != getattr(pool, name)]
    policies.SUBNET_POOL.update.require(caller, pool.project_id, changed)
    return subnet_pools.update(pool, changes)


def delete(caller: Caller, pool: SubnetPool) -> None:
    policies.SUBNET_POOL.delete.require(caller, pool.project_id)
    subnet_pools.delete(pool)
