"""Give a project that has no network one, behind a router: on request, or for a boot that asks for `auto`."""

from collections.abc import Sequence
from typing import Literal
from uuid import UUID

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller, Policy
from cloudsite.network import policies
from cloudsite.network.queries import server_ports
from cloudsite.network.store import topologies
from cloudsite.network.store.server_ports import Plan

_LONGEST_PROJECT_ID = 255


def ensure(caller: Caller, project_id: str) -> UUID:
    """Returns the network's id."""
    _require(caller, policies.GET_TOPOLOGY, project_id)
    return topologies.ensure(project_id).network_id


def check(caller: Caller, project_id: str) -> None:
    """Refuse as `ensure` would in a cloud that lacks what it needs."""
    _require(caller, policies.GET_TOPOLOGY, project_id)
    topologies.require_possible()


def delete(caller: Caller, project_id: str) -> None:
    _require(caller, policies.DELETE_TOPOLOGY, project_id)
    topologies.delete(project_id)


def plan_boot(
    caller: Caller,
    networks: Sequence[server_ports.NetworkRequest] | Literal["auto", "none"] | None,
    security_groups: Sequence[str] = (),
) -> Plan:
    """`plan`, which first makes a network if `auto` finds none. If it then refuses, nothing is made."""
    try:
        return server_ports.plan(caller, networks, security_groups)
    except server_ports.NoNetwork:
        if not topologies.is_possible():
            raise
    with transaction(CONTROL):
        ensure(caller, caller.project)
        return server_ports.plan(caller, networks, security_groups)


def _require(caller: Caller, policy: Policy, project_id: str) -> None:
    policies.require_in(caller, policy, project_id)
    if len(project_id) > _LONGEST_PROJECT_ID:
        raise InvalidField("project_id", f"It is longer than {_LONGEST_PROJECT_ID} characters.")
