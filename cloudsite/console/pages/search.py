"""One box for everything. Each kind is found by its own query, so nobody finds what they could not list."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlencode

from baremetal import policies as node_policies
from cloudsite.console.queries import lists, networking, server_search, storage
from cloudsite.console.queries.matching import fits
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import called
from cloudsite.core import policies as core_policies
from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.identity.queries import projects, users
from compute import states
from compute.queries import flavors, host_map, keypairs, server_lists
from placement.queries import providers
from placement.service import Group

MOST = 10
"""Of each kind."""


class Hit(NamedTuple):
    name: str
    address: str
    note: str = ""


@page("search", "search", None)
def search(visit: Visit) -> Context:
    return {"title": "Search"}


@panel("found", None, every=0)
def found(visit: Visit) -> Context:
    words, kinds = visit.get("for"), []
    for kind, finder in _FINDERS.items() if words else ():
        try:
            hits = list(islice(finder(visit.caller, words), MOST + 1))
        except Forbidden:
            continue
        if hits:
            kinds.append((kind, hits[:MOST], len(hits) > MOST))
    return {"kinds": kinds, "words": words}


def _servers(caller: Caller, words: str) -> Iterable[Hit]:
    ids = server_search.identified(caller, words)
    wanted = [server_search.matching(words, ids)]
    search = server_lists.Search(
        MOST + 1, server_search.sees_all(caller), conditions=wanted, stand_ins=bool(ids)
    )
    found = server_lists.detailed(caller, search)
    hits = [(row.name, row.uuid, row.project_id, row.status) for row in found.rows]
    lost = [each for each in found.stand_ins if str(each.uuid) in ids][: MOST + 1]
    hits += [(str(each.uuid), each.uuid, each.project_id, states.UNKNOWN) for each in lost]
    owners = projects.names(project for _, _, project, _ in hits)
    for name, uuid, project, status in hits:
        yield Hit(name, f"/servers/{uuid}", f"{status.lower()}, in {owners.get(project, 'no project')}")


def _hosts(caller: Caller, words: str) -> Iterable[Hit]:
    for host in host_map.every(caller):
        if fits(words, host.name, host.uuid, host.address):
            yield Hit(host.name, f"/hosts/{host.name}", host.condition)


def _providers(caller: Caller, words: str) -> Iterable[Hit]:
    for provider, _ in providers.matching(caller, providers.Wanted(Group())):
        if fits(words, provider.name, provider.uuid):
            yield Hit(provider.name, f"/providers/{provider.uuid}")


def _nodes(caller: Caller, words: str) -> Iterable[Hit]:
    caller.require(node_policies.NODE_LIST_ALL)
    for node in lists.find_nodes(caller, words)[: MOST + 1]:
        yield Hit(str(node), f"/nodes/{node.uuid}", node.provision_state)
    for each in lists.find_allocations(caller, words)[: MOST + 1]:
        yield Hit(
            str(each),
            f"/nodes/{each.node_id}" if each.node_id else "/allocations",
            f"allocation, {each.state}",
        )


def _images(caller: Caller, words: str) -> Iterable[Hit]:
    for image in lists.images_by_name(caller, words)[: MOST + 1]:
        yield _in_list("/images", called(image), image.status)


def _networks(caller: Caller, words: str) -> Iterable[Hit]:
    for network in lists.find_networks(caller, words)[: MOST + 1]:
        yield Hit(called(network), f"/networks/{network.pk}")
    for router in networking.routers(caller, words)[: MOST + 1]:
        yield Hit(called(router), f"/routers?q={router.pk}", "router")
    for group in networking.groups(caller, words)[: MOST + 1]:
        yield Hit(called(group), f"/security-groups/{group.pk}", "security group")
    for floating in networking.floating_ips(caller, words)[: MOST + 1]:
        yield _in_list("/floating-ips", floating.ip, "floating IP")


def _volumes(caller: Caller, words: str) -> Iterable[Hit]:
    for volume in storage.volumes(caller, words)[: MOST + 1]:
        yield Hit(called(volume), f"/volumes/{volume.pk}", volume.status)
    for snapshot in storage.snapshots(caller, words)[: MOST + 1]:
        yield Hit(called(snapshot), f"/snapshots?q={snapshot.pk}", "snapshot")


def _flavors(caller: Caller, words: str) -> Iterable[Hit]:
    every = flavors.search(caller, flavors.FlavorSearch(is_public=None))
    return (_in_list("/flavors", each.name) for each in every if fits(words, each.name, each.flavorid))


def _keypairs(caller: Caller, words: str) -> Iterable[Hit]:
    every = keypairs.page(caller)
    return (Hit(each.name, "/keypairs") for each in every if fits(words, each.name, each.fingerprint))


def _projects(caller: Caller, words: str) -> Iterable[Hit]:
    every = projects.search(caller)
    return (Hit(each.name, f"/projects/{each.id}") for each in every if fits(words, each.name, each.id))


def _users(caller: Caller, words: str) -> Iterable[Hit]:
    every = users.search(caller)
    return (_in_list("/users", each.name) for each in every if fits(words, each.name, each.id))


def _requests(caller: Caller, words: str) -> Iterable[Hit]:
    caller.require(core_policies.LIST_OPERATIONS)
    return [_in_list("/operations", words, "see what it did")] if words.startswith("req-") else []


def _in_list(path: str, name: str, note: str = "") -> Hit:
    return Hit(name or "Unnamed", f"{path}?{urlencode({'q': name})}", note)


_FINDERS: dict[str, Callable[[Caller, str], Iterable[Hit]]] = {
    "Servers": _servers,
    "Volumes": _volumes,
    "Hosts": _hosts,
    "Bare metal": _nodes,
    "Projects": _projects,
    "Users": _users,
    "Images": _images,
    "Networks": _networks,
    "Flavors": _flavors,
    "Keypairs": _keypairs,
    "Providers": _providers,
    "Requests": _requests,
}
