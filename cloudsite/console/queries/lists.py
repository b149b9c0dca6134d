"""The nodes, allocations, networks, images and migrations that pages list, offer and search for."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from baremetal.models import Allocation, Node
from baremetal.queries import allocations, nodes
from cloudsite.core.db.pages import Page, Paging
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from cloudsite.images import queries as images
from cloudsite.images.models import Image, Status
from cloudsite.network.models import Network, Port
from cloudsite.network.queries import resources
from compute.models import Migration
from compute.queries import migrations
from compute.store.migrations import IN_PROGRESS

TROUBLE, MAINTENANCE = "trouble", "maintenance"


def nodes_by_name(caller: Caller, *, words: str, state: str, resource_class: str) -> QuerySet[Node]:
    """`state` is a provision state, TROUBLE or MAINTENANCE. An empty argument leaves out no node."""
    found = nodes.in_trouble(caller) if state == TROUBLE else nodes.search(caller)
    if state == MAINTENANCE:
        found = found.filter(maintenance=True)
    elif state and state != TROUBLE:
        found = found.filter(provision_state=state)
    if resource_class:
        found = found.filter(resource_class=resource_class)
    if words:
        found = found.filter(Q(name__icontains=words) | Q(uuid__icontains=words))
    return found.order_by("name", "pk")


def find_nodes(caller: Caller, words: str) -> QuerySet[Node]:
    wanted = _named(words, "uuid") | Q(ports__address=words.lower())
    if "." in words or ":" in words:
        wanted |= Q(driver_info__redfish_address__icontains=words) | Q(
            driver_info__ipmi_address__icontains=words
        )
    return nodes.search(caller).filter(wanted).distinct().order_by("name")


def newest_allocations(caller: Caller) -> QuerySet[Allocation]:
    return allocations.search(caller).select_related("node").order_by("-pk")


def find_allocations(caller: Caller, words: str) -> QuerySet[Allocation]:
    return allocations.search(caller).filter(_named(words, "uuid"))


def networks_by_name(caller: Caller, words: str) -> QuerySet[Network]:
    found = resources.visible(caller, Network).filter(name__icontains=words)
    return found.order_by("name", "id").prefetch_related("subnets")


def find_networks(caller: Caller, words: str) -> QuerySet[Network]:
    wanted = _named(words, "id") | Q(subnets__cidr__startswith=words)
    return resources.visible(caller, Network).filter(wanted).distinct()


def usable_networks(caller: Caller) -> QuerySet[Network]:
    """Those that a new server may join, the project's own first. The default external one is for routers."""
    usable = resources.visible(caller, Network).filter(Q(shared=True) | Q(project_id=caller.project_id))
    return usable.exclude(is_default=True, shared=False).order_by("shared", "external", "name")


def port_counts(caller: Caller, networks: Sequence[Network]) -> dict[UUID, int]:
    ports = resources.visible(caller, Port).filter(network__in=networks).values_list("network")
    return dict(ports.annotate(Count("pk")).order_by())


def images_named(caller: Caller, words: str, paging: Paging) -> Page[Image]:
    return images.search(caller, images.Search(Q(name__icontains=words) if words else Q()), paging)


def find_images(caller: Caller, words: str, limit: int) -> list[Image]:
    return images.search(caller, images.Search(_named(words, "id")), Paging(limit)).rows


def bootable_images(caller: Caller, limit: int) -> list[Image]:
    return images.search(caller, images.Search(Q(status=Status.ACTIVE)), Paging(limit)).rows


def ended_migrations(caller: Caller, limit: int) -> list[Migration]:
    return migrations.page(caller, [~Q(status__in=IN_PROGRESS)], limit=limit)


def _named(words: str, uuid_field: str) -> Q:
    return Q((uuid_field, words)) if looks_like_uuid(words) else Q(name__icontains=words)
