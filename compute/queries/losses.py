"""What goes with a cell that is given up, as far as the control database can tell."""

from dataclasses import dataclass
from uuid import UUID

from cloudsite.core.db import cells
from cloudsite.core.policy import Caller
from cloudsite.identity.service import project_names
from cloudsite.network import service as network
from compute.models import HostMapping, InstanceMapping
from compute.policies import cells as policies

_BATCH = 500


@dataclass(frozen=True, slots=True)
class LostServer:
    id: UUID
    project_id: str
    project_name: str | None
    user_id: str
    vcpus: int
    memory_mb: int
    addresses: list[str]


@dataclass(frozen=True, slots=True)
class Losses:
    hosts: list[str]
    servers: list[LostServer]
    """By project. A soft-deleted one is among them if it has an address."""


def of_cell(caller: Caller, name: str) -> Losses:
    caller.require(policies.LIST)
    cells.find(name)
    mappings = list(InstanceMapping.objects.filter(cell=name).order_by("project_id", "created_at"))
    names = project_names(each.project_id for each in mappings)
    servers = []
    for start in range(0, len(mappings), _BATCH):
        batch = mappings[start : start + _BATCH]
        ports = network.copy_ports_of([str(each.uuid) for each in batch])
        for each in batch:
            addresses = [address["ip"] for port in ports[str(each.uuid)] for address in port["addresses"]]
            if addresses or not each.queued_for_delete:
                owner = (each.project_id, names.get(each.project_id), each.user_id)
                servers.append(LostServer(each.uuid, *owner, each.vcpus, each.memory_mb, addresses))
    hosts = HostMapping.objects.filter(cell=name).order_by("name").values_list("name", flat=True)
    return Losses(list(hosts), servers)
