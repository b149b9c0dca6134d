"""Seeded races between an abort and a live migration on real workers.

A migration is held just before its start or its completion. The seed says whether it is let go before the abort
or after it, and by how much, in units of one request's time. So the two meet on a fast machine and a busy one.
"""

import random
import time
from collections import Counter
from functools import partial

from cloudsite.network.models import PortBinding
from compute.models import Migration, SimulatedGuest
from compute.store import migration_queue
from compute.store import simulated_faults as faults
from compute.workflows.live_migration import POLL
from placement import service as placement
from tests.kit.compute import compute, delete, record
from tests.kit.hosts import add_host
from tests.kit.migrations import migrate, path_of, stall, statuses
from tests.kit.waiting import eventually, race


class Track:
    """Two hosts of its own, on which it plays one race after another."""

    def __init__(self, admin, boot, number):
        self.number, self._admin, self._boot = number, admin, boot
        cell = f"cell{1 + number % 2}"
        self._hosts = {name: add_host(name, cell) for name in (f"left{number}", f"right{number}")}

    def play(self, seeds):
        """Counts how the races against each rival ended."""
        endings, server = Counter(), None
        for seed in seeds:
            rival = ("start", "completion", "delete")[seed % 3]
            server = server or _at_rest(self._boot(self._admin, host=min(self._hosts), run=False))
            migration = self._race(random.Random(seed), rival, server)
            server = self._check(migration, seed, deleted=rival == "delete")
            endings[rival, migration.status if migration.started_at else "never ran"] += 1
        return endings

    def _race(self, chance, rival, server):
        source, (destination,) = self._hosts[server.host], self._hosts.keys() - {server.host}
        before_start = rival == "start" or (rival == "delete" and chance.random() < 0.5)
        faults.clear(source)
        stall(source)
        let_go = _block_queue(server) if before_start else partial(faults.clear, source)
        began = time.monotonic()
        migration = migrate(self._admin, server.uuid, destination)
        unit = time.monotonic() - began
        eventually(lambda: statuses(migration) == ["queued" if before_start else "running"], "its place")

        head_start = chance.uniform(-0.3, 1) * (3 * unit + POLL.value)
        if head_start > 0:
            let_go()
            time.sleep(head_start)
        abort = partial(compute(self._admin).delete, path_of(migration))
        if rival == "delete":
            reply, _ = race(abort, partial(delete, self._admin, server.uuid, run=False))
            assert reply.status_code in (202, 404, 409)
        else:
            assert abort().status_code in ((202,) if before_start else (202, 409))
        if head_start <= 0:
            let_go()
        return migration

    def _check(self, migration, seed, *, deleted):
        id = str(migration.server_id)
        server, (status,) = _at_rest(id), statuses(migration)
        host = {"completed": migration.destination, "cancelled": migration.source}[status]
        assert (server.status, server.host) == ("DELETED" if deleted else "ACTIVE", host), seed

        on = [] if deleted else [host]
        held = placement.holdings_of([id, str(migration.uuid)])
        claims = [(consumer, provider) for consumer, each in held.items() for provider in each.allocations]
        bindings = PortBinding.objects.filter(port__device_id=id).values_list("host", "active")
        guests = SimulatedGuest.objects.using(server.cell).filter(uuid=id).values_list("host", flat=True)
        assert claims == [(id, str(self._hosts[name].uuid)) for name in on], seed
        assert list(bindings) == [(name, True) for name in on], seed
        assert list(guests) == on, seed
        return None if deleted else server


def _at_rest(server):
    return eventually(lambda: (found := record(server)).task is None and found, f"{server} to come to rest")


def _block_queue(server):
    """Take the host's one place with a row that no work is behind. Returns what frees it."""
    blocker = Migration.objects.using(server.cell).create(
        server=server,
        type="live-migration",
        status="running",
        source=server.host,
        old_flavor={},
        new_flavor={},
    )

    def free():
        blocker.delete()
        migration_queue.call_next(server.cell, server.host)

    return free
