"""Change and delete services: a host, or the record of a worker that has died."""

from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import Process
from cloudsite.core.policy import Caller
from compute.actions import hosts
from compute.models import HostMapping
from compute.policies import hosts as policies
from compute.queries import services


def changeable(caller: Caller, identifier: str) -> HostMapping:
    caller.require(policies.UPDATE_SERVICE)
    found = services.find(identifier)
    if isinstance(found, Process):
        raise only_compute(services.CONDUCTOR)
    return found


def only_compute(binary: str) -> BadRequest:
    return BadRequest(f"Updating a {binary} service is not supported. Only nova-compute services can be.")


def delete(caller: Caller, identifier: str) -> None:
    caller.require(policies.DELETE_SERVICE)
    found = services.find(identifier)
    if isinstance(found, HostMapping):
        hosts.remove_host(caller, found)
    elif not members.forget_if_dead(found):
        raise Conflict(f"Worker {found.name} is running. Stop it, and it leaves the list by itself.")
