"""Play the operator of hosts that fail, and keep protected servers that nobody ever touches."""

import time
from collections import Counter
from contextlib import suppress
from itertools import cycle

from cloudsite.core.db import DatabaseUnavailable
from compute.host_states import HostState
from compute.models import Host, Recovery, RecoveryStatus, Restart, RestartStatus, Server, SimulatedGuest
from compute.states import Power, State
from compute.store.simulated_faults import is_off
from tests.chaos import guests
from tests.chaos.hardware import CELLS, every_host
from tests.chaos.jobs import Job
from tests.chaos.servers import PROTECTED, RESIDENT, VERSION, from_volume
from tests.chaos.verdict import SETTLE_SECONDS

SHARING_HOSTS = 3
"""In each cell, those that keep their guests' own disks on one storage."""


class Operator(Job):
    pause = 0.5

    def __init__(self, cloud, seed, power):
        """`power` is the `Hosts` that deals their faults."""
        super().__init__(cloud.admin, seed)
        self.cloud, self.power = cloud, power
        self.holds = set()
        for cell in CELLS:
            cloud.sql(cell, guests.JOURNAL)
            sharing = [host.pk for host in power.hosts if host.cell == cell][:SHARING_HOSTS]
            Host.objects.using(cell).filter(pk__in=sharing).update(storage_id=f"storage of {cell}")
        self.residents = self._boot_residents()

    def _boot_residents(self):
        """One on each host, protected by the host's storage, or else by a root volume or by its metadata."""
        admin, ids = self.client, []
        order = admin.server_request(RESIDENT)["server"]
        kinds = cycle([from_volume(order), order | PROTECTED])
        for host in every_host():
            server = order if host.storage_id else next(kinds)
            ids.append(admin.boot(wait=False, **server, host=host.name))
        for id in ids:
            admin.wait_for_status(id, "ACTIVE")
        return ids

    def act(self, *, hurry=False):
        for cell in CELLS:
            with suppress(DatabaseUnavailable):
                recoveries = {
                    each.host: each for each in Recovery.objects.using(cell).filter(finished_at=None)
                }
                self.holds |= {(cell, each.pk, each.hold) for each in recoveries.values() if each.hold}
                for host in Host.objects.using(cell):
                    self._look_after(host, recoveries.get(host.name), hurry)

    def _look_after(self, host, recovery, hurry):
        """It mostly lets a recovery run its course, and now and then steps in."""
        status = recovery and recovery.status
        if host.is_fenced:
            likelihood = {None: 0.5, RecoveryStatus.WAITING: 0.04}.get(
                status, 0.005 if self._has_recovered() else 0
            )
            if self.chance.random() < likelihood or (hurry and status in (None, RecoveryStatus.WAITING)):
                self.send("restore host", "POST", f"/cloudsite/v1/hosts/{host.name}/restore", refusals=[409])
        elif host.state is HostState.UNREACHABLE and status in (None, RecoveryStatus.HELD):
            self._force_down_if_off(host, 1 if hurry else 0.2)

    def _has_recovered(self):
        return Recovery.objects.using(CELLS[0]).filter(status=RecoveryStatus.DONE).exists()

    def _force_down_if_off(self, host, likelihood):
        """The power stays off until the cloud has the operator's word, so that the word is true."""
        with self.power.power_lock:
            if self.chance.random() > likelihood or not is_off(host):
                return
            self.power.kept_off.add(host.name)
        path, gives_up_at = (
            f"/compute/v2.1/os-services/{host.service_uuid}",
            time.monotonic() + SETTLE_SECONDS,
        )
        while self.send("force down", "PUT", path, json={"forced_down": True}, version=VERSION).unknown:
            if time.monotonic() > gives_up_at:
                self.violations.append(f"Host {host.name} could not be forced down.")
                break
            time.sleep(self.pause)
        self.power.kept_off.discard(host.name)

    def finish(self):
        gives_up_at = time.monotonic() + SETTLE_SECONDS
        while any(host.is_down for host in every_host()) and time.monotonic() < gives_up_at:
            self.act(hurry=True)
            time.sleep(self.pause)

    def check(self):
        yield from guests.overlaps(row for cell in CELLS for row in self.cloud.sql(cell, guests.CHANGES))
        for host in every_host():
            if host.is_down or host.disabled:
                yield f"Host {host.name} is {'disabled' if host.disabled else host.state} at the end."
        for cell in CELLS:
            yield from self._check_servers(cell)
            for each in Recovery.objects.using(cell).filter(finished_at=None):
                yield f"The recovery of {each.host} is still {each.status}. {each.detail}"

    def _check_servers(self, cell):
        running = set(
            SimulatedGuest.objects.using(cell).filter(power=Power.RUNNING).values_list("host", "uuid")
        )
        for server in Server.objects.using(cell).all():
            should_run = server.state == State.ACTIVE or str(server.uuid) in self.residents
            if should_run and not (server.state == State.ACTIVE and (server.host, server.uuid) in running):
                yield f"Server {server.uuid} should run on {server.host}, and does not. It is {server.state}."

    def effects(self):
        ended, restarted = Counter(), 0
        for cell in CELLS:
            ended.update(Recovery.objects.using(cell).values_list("status", flat=True))
            restarted += Restart.objects.using(cell).filter(status=RestartStatus.RESTARTED).count()
        changes = sum(len(self.cloud.sql(cell, guests.CHANGES)) for cell in CELLS)
        return {
            "changes of guests and hosts replayed": changes,
            "recoveries done": ended.pop(RecoveryStatus.DONE, 0),
            **{f"recoveries {status}": times for status, times in ended.items()},
            "servers restarted elsewhere": restarted,
            "holds seen": len(self.holds),
            **Counter(f"holds for the cause `{cause}`" for *_, cause in self.holds),
        }
