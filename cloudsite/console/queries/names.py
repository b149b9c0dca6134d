"""Names for ids, as far as the caller may know them. Each function makes a fixed number of queries."""

from collections.abc import Iterable

from baremetal import policies as node_policies
from baremetal.queries import allocations, nodes
from cloudsite.console.queries import server_search, storage
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from cloudsite.identity import policies as identity_policies
from cloudsite.identity.queries import projects
from cloudsite.volumes import policies as volume_policies
from compute.queries import server_lists


def of_servers(caller: Caller, ids: Iterable[object]) -> dict[str, str]:
    """Of those that are the ids of servers, deleted or not, in the cells that answer."""
    search = server_search.by_ids(caller, _uuids(ids))
    return {str(row.uuid): row.name for row in server_lists.brief(caller, search).rows}


def of_subjects(caller: Caller, ids: Iterable[object]) -> dict[str, str]:
    """Of what work and findings are about: servers, volumes, nodes, allocations and batches."""
    uuids = _uuids(ids)
    found = of_servers(caller, uuids)
    if caller.may(node_policies.NODE_LIST_ALL) and caller.may(node_policies.ALLOCATION_LIST):
        for rows in (nodes.search(caller), allocations.search(caller), allocations.batches(caller)):
            named = rows.filter(uuid__in=uuids).values_list("uuid", "name")
            found |= {str(uuid): name for uuid, name in named if name}
    if caller.may(volume_policies.LIST) and caller.may(volume_policies.ALL_PROJECTS):
        volumes = storage.volumes(caller).filter(pk__in=uuids).values_list("pk", "name")
        found |= {str(id): name for id, name in volumes if name}
    return found


def of_owners(caller: Caller, project_ids: Iterable[str | None]) -> dict[str, str]:
    """A project that shares an image or a network does not thereby tell everyone its name."""
    ids = set(filter(None, project_ids))
    hidden = {id for id in ids if not caller.may(identity_policies.GET_PROJECT, project_id=id)}
    return projects.names(ids - hidden) | dict.fromkeys(hidden, "Another project")


def _uuids(ids: Iterable[object]) -> set[str]:
    return {id for id in map(str, ids) if looks_like_uuid(id)}
