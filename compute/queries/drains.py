"""How a host's drain stands."""

from dataclasses import dataclass
from datetime import datetime

from cloudsite.core.db import using_cell
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from compute.models import Drain
from compute.policies import migrations as policies
from compute.queries import hosts
from compute.store.drains import Outcome, Standing, standings


@dataclass(frozen=True, slots=True)
class Progress:
    id: int
    host: str
    status: str
    moved: int
    total: int
    servers: list[Standing]
    created_at: datetime
    finished_at: datetime | None


def latest(caller: Caller, host: str) -> Progress:
    caller.require(policies.SHOW_DRAIN)
    with using_cell(hosts.mapping_named(host).cell):
        if drain := Drain.objects.filter(host=host).order_by("pk").last():
            return progress_of(drain)
    raise NotFound(f"Host {host} has no drain on record.")


def progress_of(drain: Drain) -> Progress:
    servers = standings(drain)
    moved = sum(each.outcome is Outcome.MOVED for each in servers)
    return Progress(
        drain.pk, drain.host, drain.status, moved, len(servers), servers, drain.created_at, drain.finished_at
    )
