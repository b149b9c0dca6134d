"""Providers, with their inventories, traits and aggregates."""

from dataclasses import dataclass

from django.db.models import F, Sum

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from placement import policies
from placement.errors import NoSuchProvider
from placement.models import Inventory
from placement.queries import candidates
from placement.solver.cloud import Provider, Stock, Tree
from placement.solver.request import UNNAMED, Group, Request
from placement.store import snapshot


@dataclass(frozen=True, slots=True)
class Wanted:
    group: Group  # which the provider must serve by itself
    name: str | None = None
    uuid: str | None = None


def matching(caller: Caller, wanted: Wanted) -> list[tuple[Provider, Tree]]:
    caller.require(policies.LIST_PROVIDERS)
    group = wanted.group
    candidates.check(Request({UNNAMED: group}))
    cloud = snapshot.current()
    trees = cloud.oldest_first
    for member in filter(None, (group.in_tree, wanted.uuid)):
        tree = cloud.tree_of.get(member)
        trees = [tree] if tree and (trees is cloud.oldest_first or tree in trees) else []
    found = [(provider, tree) for tree in trees for provider in tree.members.values()]
    if wanted.name is not None:
        found = [each for each in found if each[0].name == wanted.name]
    if wanted.uuid is not None:
        found = [each for each in found if each[0].uuid == wanted.uuid]
    if group.member_of:
        found = [each for each in found if group.member_of.accepts(each[0].aggregates)]
    if group.traits:
        found = [each for each in found if group.traits.accepts(each[0].traits)]
    return [each for each in found if each[0].fits(group.resources)] if group.resources else found


def with_tree(caller: Caller, uuid: str, policy: Policy = policies.SHOW_PROVIDER) -> tuple[Provider, Tree]:
    caller.require(policy)
    tree = snapshot.current().tree_of.get(uuid)
    if tree is None:
        raise NoSuchProvider(uuid)
    return tree.members[uuid], tree


def get(caller: Caller, uuid: str, policy: Policy) -> Provider:
    """`policy` is the one that guards the part of the provider to be shown."""
    return with_tree(caller, uuid, policy)[0]


def inventory(caller: Caller, uuid: str, name: str) -> tuple[Provider, Stock]:
    provider = get(caller, uuid, policies.SHOW_INVENTORY)
    if name not in provider.stock:
        raise NotFound(f"No inventory of class {name} for {uuid}.")
    return provider, provider.stock[name]


def totals(caller: Caller) -> list[tuple[str, float, int]]:
    """Each resource class, with the capacity of all providers, overcommit included, and how much is used."""
    caller.require(policies.LIST_PROVIDERS)
    room = Sum((F("total") - F("reserved")) * F("allocation_ratio"))
    classes = Inventory.objects.values_list("resource_class")
    return list(classes.annotate(room=room, taken=Sum("used")).order_by())
