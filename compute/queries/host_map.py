"""Every host in one light read, for a picture of the whole cloud. Those of a down cell are in it too."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count

from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from compute.host_states import STATE_COLUMNS, HostState, state_of
from compute.models import Host, HostMapping, Server
from compute.policies import hosts as policies
from compute.queries import fencing, hosts
from compute.states import State
from placement import service as placement


class Condition(StrEnum):
    UP = "up"
    DISABLED = "disabled"
    DOWN = "down"
    UNKNOWN = "unknown"
    """Its cell is down, or has no worker to check it."""


class HostRow(NamedTuple):
    name: str
    uuid: UUID
    cell: str
    stock: Mapping[str, placement.Stock]
    """From Placement, so it is known in an outage too."""
    condition: Condition = Condition.UNKNOWN
    servers: int | None = None
    disabled: bool = False
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    address: str | None = None
    state: HostState | None = None

    @property
    def fullness(self) -> float:
        """The share in use of whichever resource will run out first."""
        return max((each.used / each.capacity for each in self.stock.values() if each.capacity), default=0)


def every(caller: Caller) -> list[HostRow]:
    """By cell, in the order they were added."""
    caller.require(policies.LIST_DETAIL)
    answers = scatter(hosts.cells_with_hosts(), _read).answers
    cloud, fleet = placement.cloud(), members.current()
    watched = {cell for cell in answers if fleet.workers(cell)}
    rows = []
    for name, uuid, cell in HostMapping.objects.order_by("cell", "pk").values_list("name", "uuid", "cell"):
        provider = cloud.provider(str(uuid))
        stock = provider.stock if provider else {}
        facts = answers.get(cell, {}).get(name)
        if facts is None:
            rows.append(HostRow(name, uuid, cell, stock))
            continue
        servers, warned, disabled, reason, address, *columns = facts
        if (state := state_of(*columns)) is not HostState.UP:
            condition = Condition.DOWN
        elif disabled:
            condition = Condition.DISABLED
        else:
            condition = Condition.UP if cell in watched else Condition.UNKNOWN
        rows.append(
            HostRow(name, uuid, cell, stock, condition, servers, disabled, reason, warned, address, state)
        )
    return rows


def _read(cell: str) -> dict[str, tuple[Any, ...]]:
    held = Server.objects.exclude(state=State.DELETED).values_list("host").annotate(Count("pk")).order_by()
    counts = Counter(dict(held))
    columns = ("disabled", "disabled_reason", "address", *STATE_COLUMNS)
    rows, unlinked = (
        Host.objects.values_list("name", "warnings", "bmc_problem", *columns),
        fencing.needing_a_bmc(cell),
    )
    return {
        name: (counts[name], tuple(fencing.warnings(own, problem, needs_a_bmc=name in unlinked)), *facts)
        for name, own, problem, *facts in rows
    }
