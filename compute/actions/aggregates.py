"""Group hosts into aggregates and zones."""

from collections.abc import Mapping

from cloudsite.core.policy import Caller
from compute.models import Aggregate
from compute.policies import aggregates as policies
from compute.queries import hosts
from compute.store import aggregates as store


def create(caller: Caller, name: str, zone: str | None = None) -> Aggregate:
    caller.require(policies.CREATE)
    return store.create(name, zone)


def update(caller: Caller, identifier: str, changes: Mapping[str, str | None]) -> Aggregate:
    """`changes` may hold a `name` and an `availability_zone`, which None takes away."""
    caller.require(policies.UPDATE)
    with store.changing(identifier) as aggregate:
        if name := changes.get("name"):
            store.rename(aggregate, name)
        if store.ZONE_KEY in changes:
            store.set_zone(aggregate, changes[store.ZONE_KEY])
    return store.load(identifier)


def set_metadata(caller: Caller, identifier: str, changes: Mapping[str, str | None]) -> Aggregate:
    """None removes a key. Keys that are not named stay."""
    caller.require(policies.SET_METADATA)
    with store.changing(identifier) as aggregate:
        merged = aggregate.metadata | dict(changes)
        if store.ZONE_KEY in merged:
            store.set_zone(aggregate, merged.pop(store.ZONE_KEY))
        aggregate.metadata = {key: value for key, value in merged.items() if value is not None}
    return store.load(identifier)


def delete(caller: Caller, identifier: str) -> None:
    caller.require(policies.DELETE)
    store.delete(identifier)


def add_host(caller: Caller, identifier: str, host: str) -> Aggregate:
    caller.require(policies.ADD_HOST)
    with store.changing(identifier) as aggregate:
        mapping = hosts.mapping_named(host)
        store.add_host(aggregate, mapping)
    store.copy_zones_of([mapping])
    return store.load(identifier)


def remove_host(caller: Caller, identifier: str, host: str) -> Aggregate:
    caller.require(policies.REMOVE_HOST)
    with store.changing(identifier) as aggregate:
        mapping = hosts.mapping_named(host)
        store.remove_host(aggregate, mapping)
    store.copy_zones_of([mapping])
    return store.load(identifier)
