"""What a person types to find a server: part of a name, a UUID or the start of an address."""

import re
from collections.abc import Iterable

from django.db.models import Q

from cloudsite.core.http.schemas import looks_like_uuid
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from compute.policies import servers as policies
from compute.queries import server_lists

_ADDRESS = re.compile(r"[0-9]{1,3}\.[0-9.]*|[0-9a-f]{0,4}:[0-9a-f:]*")


def sees_all(caller: Caller) -> bool:
    return caller.may(policies.DETAIL_ALL)


def matching(caller: Caller, words: str) -> Q:
    if looks_like_uuid(words):
        return Q(uuid=words)
    by_name = Q(name__icontains=words)
    if not _ADDRESS.fullmatch(address := words.lower()):
        return by_name
    pairs = network.servers_with_address(None if sees_all(caller) else caller.project, containing=address)
    exact = {server for server, ip in pairs if ip == address}
    return by_name | Q(uuid__in=exact or {server for server, ip in pairs if ip.startswith(address)})


def names(caller: Caller, ids: Iterable[object]) -> dict[str, str]:
    """Of those that are the ids of servers, deleted or not, in the cells that answer."""
    uuids = {id for id in map(str, ids) if looks_like_uuid(id)}
    search = server_lists.Search(
        len(uuids), sees_all(caller), conditions=[Q(uuid__in=uuids)], deleted_too=True
    )
    return {str(row.uuid): row.name for row in server_lists.brief(caller, search).rows}
