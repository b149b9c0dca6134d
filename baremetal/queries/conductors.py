"""Conductors are the fleet's workers that serve the control database. Each has every driver."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, QuerySet

from baremetal import policies
from baremetal.drivers.protocol import Driver
from baremetal.models import Node
from baremetal.store.drivers import DRIVERS
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import NotFound
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import Process
from cloudsite.core.policy import Caller


@dataclass(frozen=True, slots=True)
class Conductor:
    hostname: str
    alive: bool
    created_at: datetime
    updated_at: datetime


class Ring:
    """The conductor that the API names for each node. It binds nothing: any of them may do a node's work."""

    def __init__(self) -> None:
        self.names = [process.name for process in members.current().workers(CONTROL)]

    def conductor_of(self, node_id: int) -> str | None:
        return self.names[node_id % len(self.names)] if self.names else None

    def nodes_of(self, name: str, nodes: QuerySet[Node]) -> QuerySet[Node]:
        if name not in self.names:
            return nodes.none()
        return nodes.alias(turn=F("pk") % len(self.names)).filter(turn=self.names.index(name))


def search(caller: Caller) -> list[Conductor]:
    caller.require(policies.CONDUCTOR_GET)
    alive = set(members.live().values_list("name", flat=True))
    return [
        Conductor(process.name, process.name in alive, process.started_at, process.heartbeat_at)
        for process in Process.objects.order_by("name")
        if process.serves(CONTROL)
    ]


def find(caller: Caller, hostname: str) -> Conductor:
    for conductor in search(caller):
        if conductor.hostname == hostname:
            return conductor
    raise NotFound(f"Conductor {hostname[:255]} could not be found.")


def drivers(caller: Caller) -> list[Driver]:
    caller.require(policies.DRIVER_GET)
    return list(DRIVERS.values())


def driver(caller: Caller, name: str) -> Driver:
    caller.require(policies.DRIVER_GET)
    if name not in DRIVERS:
        raise NotFound(f"Driver {name[:255]} could not be found. There are {' and '.join(DRIVERS)}.")
    return DRIVERS[name]
