"""The nodes, allocations, networks, images and migrations that pages list, offer and search for."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet

from baremetal.models import Allocation, Batch, Node
from baremetal.models import Port as NodePort
from baremetal.queries import allocations, nodes, parts
from cloudsite.console.merged import Merged
from cloudsite.console.queries import matching
from cloudsite.core.policy import Caller
from cloudsite.images import queries as images
from cloudsite.images.models import Image, Status
from cloudsite.network.models import Network, Port, Subnet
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
    return found.filter(matching.rows(words, "uuid")).order_by(F("host").asc(nulls_first=True), "name", "pk")


def find_nodes(caller: Caller, words: str) -> QuerySet[Node]:
    wanted = matching.rows(words, "uuid") | Q(ports__address=words.lower())
    if "." in words or ":" in words:
        wanted |= Q(driver_info__redfish_address__icontains=words) | Q(
            driver_info__ipmi_address__icontains=words
        )
    return nodes.search(caller).filter(wanted).distinct().order_by("name")


def newest_allocations(caller: Caller) -> QuerySet[Allocation]:
    return allocations.search(caller).select_related("node").order_by("-pk")


def find_allocations(caller: Caller, words: str) -> QuerySet[Allocation]:
    return allocations.search(caller).filter(matching.rows(words, "uuid"))


def newest_batches(caller: Caller) -> QuerySet[Batch]:
    return allocations.batches(caller).order_by("-pk")


def unlinked_nodes(caller: Caller) -> QuerySet[Node]:
    """Those that could be a host's BMC."""
    return nodes.search(caller).filter(host=None, instance_uuid=None).order_by("name", "pk")


def node_ports(caller: Caller, node: Node) -> QuerySet[NodePort]:
    return parts.ports(caller).filter(node=node).order_by("address")


def networks_by_name(caller: Caller, words: str) -> QuerySet[Network]:
    return find_networks(caller, words).order_by("name", "id").prefetch_related("subnets")


def find_networks(caller: Caller, words: str) -> QuerySet[Network]:
    by_range = Q(pk__in=Subnet.objects.filter(cidr__startswith=words).values("network"))
    return resources.visible(caller, Network).filter(matching.rows(words) | by_range if words else Q())


def usable_networks(caller: Caller, project_id: str | None = None) -> QuerySet[Network]:
    """Those that a new server may join, the project's own first. The default external one is for routers."""
    usable = resources.visible(caller, Network).filter(
        Q(shared=True) | Q(project_id=project_id or caller.project_id)
    )
    return usable.exclude(is_default=True, shared=False).order_by("shared", "external", "name")


def port_counts(caller: Caller, networks: Sequence[Network]) -> dict[UUID, int]:
    ports = resources.visible(caller, Port).filter(network__in=networks).values_list("network")
    return dict(ports.annotate(Count("pk")).order_by())


def images_by_name(caller: Caller, words: str = "") -> QuerySet[Image]:
    return images.listed(caller).filter(matching.rows(words)).order_by("name", "id")


def bootable_images(caller: Caller, limit: int) -> list[Image]:
    return list(images_by_name(caller).filter(status=Status.ACTIVE, os_hidden=False)[:limit])


def ended_migrations(caller: Caller) -> Merged[Migration]:
    ended = [~Q(status__in=IN_PROGRESS)]
    return Merged(
        migrations.count(caller, ended),
        lambda start, stop: migrations.page(caller, ended, limit=stop)[start:],
    )
