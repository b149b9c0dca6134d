"""Every kind of network resource, narrowed to what the caller may see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet, prefetch_related_objects

from cloudsite.core.db.filters import NOTHING, TagFilter
from cloudsite.core.db.pages import Page, Paging, page
from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.core.policy.rows import Cases, flags, owners, permitted
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import models, policies
from cloudsite.network.errors import missing
from cloudsite.network.models import STAND_IN_PROJECT, Network, Port, Resource, Rule, Subnet, SubnetPool

R = TypeVar("R", bound=Resource)

_OPEN_TO_ALL: dict[type[Resource], Q] = {
    Network: Q(shared=True) | Q(external=True),
    Subnet: Q(network__shared=True) | Q(network__external=True),
    SubnetPool: Q(shared=True),
}
_PATH_TO_NETWORK: dict[type[Resource], str] = {Network: "", Subnet: "network__", Port: "network__"}


@dataclass(frozen=True)
class Search:
    columns: Q = field(default_factory=Q)
    tags: TagFilter = field(default_factory=TagFilter)


def visible(caller: Caller, model: type[R]) -> QuerySet[R]:
    rows = model._default_manager.filter(_readable(caller, model)).exclude(project_id=STAND_IN_PROJECT)
    if caller.may(policies.ALL_PROJECTS):
        return rows
    own = Q(project_id=caller.project_id) if caller.project_id else NOTHING
    return rows.filter(own | _OPEN_TO_ALL.get(model, Q()))


def _readable(caller: Caller, model: type[Resource]) -> Q:
    policy = policies.TO_READ[model]
    if not policy.is_overridden:  # The default is the same for every row.
        caller.require(policy)
        return Q()
    keys: dict[str, Cases] = {"project_id": owners(caller, "project_id"), "shared": {"False": Q()}}
    if model is SubnetPool:
        keys["shared"] = flags("shared")
    if (network := _PATH_TO_NETWORK.get(model)) is not None:
        keys["network:project_id"] = owners(caller, f"{network}project_id")
        keys |= {"shared": flags(f"{network}shared"), "router:external": flags(f"{network}external")}
    if (rows := permitted(caller, policy, keys)) is None:
        raise Forbidden(policy.refusal)
    return rows


def get(caller: Caller, model: type[R], reference: object) -> R:
    rows = visible(caller, model)
    row = rows.filter(pk=reference).first() if looks_like_uuid(str(reference)) else None
    if row is None:
        raise missing(model, reference)
    return row


def get_network(caller: Caller, network_id: str) -> Network:
    return get(caller, Network, network_id)


def list_networks(caller: Caller) -> list[Network]:
    """By name, with their `subnets` fetched."""
    return list(visible(caller, Network).prefetch_related("subnets").order_by("name", "pk"))


def search(caller: Caller, model: type[R], wanted: Search, paging: Paging) -> Page[R]:
    everything = visible(caller, model)
    rows = everything.filter(wanted.columns)
    if wanted.tags.all_of or wanted.tags.any_of:
        rows = rows.exclude(tags=[])
    return page(
        rows, paging, markers=everything, keep=None if wanted.tags == TagFilter() else wanted.tags.keeps
    )


# The rest read the parts of rows that the caller has been shown already, oldest first.


def subnet_ids(networks: Sequence[Network]) -> list[list[UUID]]:
    """A list for each network."""
    prefetch_related_objects(networks, "subnets")
    return [
        [subnet.id for subnet in sorted(network.subnets.all(), key=lambda subnet: subnet.created_at)]
        for network in networks
    ]


def external_among(network_ids: Collection[UUID]) -> set[UUID]:
    return set(Network.objects.filter(pk__in=network_ids, external=True).values_list("pk", flat=True))


def fixed_ips(port_ids: Collection[Any]) -> list[tuple[UUID | None, UUID, str]]:
    """Each address's port, subnet and IP."""
    held = models.Address.objects.filter(port_id__in=port_ids).order_by("id")
    return list(held.values_list("port_id", "subnet_id", "ip"))


def memberships(port_ids: Collection[Any]) -> list[tuple[UUID, UUID]]:
    """Each port with each of its security groups."""
    joined = models.Membership.objects.filter(port_id__in=port_ids).order_by("id")
    return list(joined.values_list("port_id", "group_id"))


def rules(group_ids: Collection[Any]) -> list[Rule]:
    return list(Rule.objects.filter(security_group_id__in=group_ids).order_by("created_at", "id"))


def gateways(router_ids: Collection[Any]) -> list[tuple[UUID, UUID, UUID]]:
    """Each router that has a gateway, with that port and its network."""
    linked = models.RouterPort.objects.filter(router_id__in=router_ids, is_gateway=True)
    return list(linked.values_list("router_id", "port_id", "port__network_id"))


def ports_by_id(port_ids: Collection[Any]) -> dict[UUID, Port]:
    return Port.objects.in_bulk(port_ids)


def default_subnet_pool(caller: Caller, ip_version: int) -> SubnetPool | None:
    return visible(caller, SubnetPool).filter(is_default=True, ip_version=ip_version).first()
