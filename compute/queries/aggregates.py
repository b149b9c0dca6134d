"""Aggregates, each with its hosts."""

from cloudsite.core.policy import Caller
from compute.models import Aggregate
from compute.policies import aggregates as policies
from compute.store import aggregates as store


def every(caller: Caller) -> list[Aggregate]:
    caller.require(policies.LIST)
    return list(store.with_hosts().order_by("pk"))


def find(caller: Caller, identifier: str) -> Aggregate:
    caller.require(policies.SHOW)
    return store.load(identifier)
