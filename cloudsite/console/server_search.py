"""What a person types to find a server: part of a name, a UUID, a MAC or the start of an IP address."""

import re
from uuid import UUID

from django.db.models import Q

from cloudsite.core.errors import Forbidden
from cloudsite.core.http.schemas import looks_like_uuid
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from cloudsite.network.models import Port
from cloudsite.network.queries import resources
from compute.policies import servers as policies

_ADDRESS = re.compile(r"[0-9]{1,3}\.[0-9.]*|[0-9a-f]{0,4}:[0-9a-f:]*")
_MAC = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}")


def sees_all(caller: Caller) -> bool:
    return caller.may(policies.DETAIL_ALL)


def identified(caller: Caller, words: str) -> set[str]:
    """The ids that the words stand for. No cell is asked, so this finds the servers of a down one too."""
    words = words.lower()
    if looks_like_uuid(words):
        return {str(UUID(words))} | _with_port(caller, pk=words)
    if _MAC.fullmatch(words):
        return _with_port(caller, mac_address=words)
    if not _ADDRESS.fullmatch(words):
        return set()
    pairs = network.servers_with_address(None if sees_all(caller) else caller.project, containing=words)
    exact = {server for server, ip in pairs if ip == words}
    return exact or {server for server, ip in pairs if ip.startswith(words)}


def matching(words: str, ids: set[str]) -> Q:
    return Q(name__icontains=words) | Q(uuid__in=ids)


def _with_port(caller: Caller, **which: str) -> set[str]:
    try:
        plugged = resources.visible(caller, Port).filter(position__isnull=False, **which)
    except Forbidden:
        return set()
    return set(plugged.values_list("device_id", flat=True))
