"""Kill, hang and cut off simulated hosts, their BMCs and the volumes' storage.

These are rows, which the simulators' own functions write. So Django must be set up on the cloud, and a fault
begins and ends only while the databases that hold them are well.
"""

import threading
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db.models import Q
from django.utils import timezone

from baremetal.states import Power
from baremetal.store.simulator import BmcFault
from cloudsite.core.db import DatabaseUnavailable, cells
from cloudsite.core.operations.models import Operation
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Backend
from cloudsite.volumes.store.simulator import set_fault
from compute.drivers.simulator import Effect
from compute.models import HoldCause, Host, Recovery, RecoveryStatus
from compute.store import protection
from compute.store import simulated_faults as faults
from tests.chaos.faults import LONGEST_OUTAGE, Outage, Target
from tests.kit.failures import bmc_of

CELLS = ("cell1", "cell2")
LONGEST_HOST_OUTAGE = 12
"""About twice what a fence takes, so that hosts come back at every stage of a recovery."""
MOST_OVERDUE = 4
HOST_FAULTS = {"cut off": Effect.UNREACHABLE, "hang": Effect.HANG}
BMC_FAULTS = {"kill": BmcFault.DEAD, "hang": BmcFault.HANG, "jam": BmcFault.STUCK}
STORAGE_FAULTS = {"cut off": Fault.DOWN, "hang": Fault.HUNG, "fill": Fault.FULL}
_DECIDED = Q(fenced_at__isnull=False) | Q(status=RecoveryStatus.HELD)


class Hosts(Target):
    """A blackout takes a host and its BMC.

    Half of the faults hit a host with a protected server, and last until its recovery fences it or is held.
    """

    weights = {("cut off", "host"): 8, ("black out", "host"): 3, ("kill", "host"): 8, ("hang", "host"): 5}
    opening = tuple(weights)
    most_at_once = 4

    def __init__(self):
        self.hosts = every_host()
        self.power_lock = threading.Lock()
        self.kept_off = set()
        """The names of those for which the operator is vouching. Add to it with `power_lock` held."""
        self._proofs = {
            "cut off": (CELLS[0], Q(status=RecoveryStatus.DONE)),
            "black out": (CELLS[1], Q(hold=HoldCause.BMC)),
        }
        """For the first of each: its cell, and what it waits for."""
        self._proving = {}

    def longest(self, action, part):
        return LONGEST_HOST_OUTAGE

    def strike(self, action, part, pick, out):
        cell, awaited = self._proofs.get(action, (None, _DECIDED if pick < 0.5 else None))
        free = [host for host in self._free(action, out) if cell in (None, host.cell)]
        if awaited:
            protected = _ask(_with_protected_servers, free) or ()
            free = [host for host in free if host.name in protected]
        if not free:
            return None
        host, began = free[int(2 * pick % 1 * len(free))], timezone.now()
        _write(self._begin, action, host)
        outage = Outage(host.name, lambda: _are_well(out, host.cell) and _write(self._end, action, host))
        if awaited:
            since = Recovery.objects.using(host.cell).filter(host=host.name).exclude(finished_at__lt=began)
            outage.has_told = lambda: _are_well(out, host.cell) and _ask(since.filter(awaited).exists)
        if self._proofs.pop(action, None):
            self._proving[host.name] = outage
        else:
            outage.most_extra = 2 * LONGEST_HOST_OUTAGE
        return outage

    def in_opening(self, out):
        """The names of those whose first faults have yet to end."""
        return {name for name, outage in self._proving.items() if out.get(name) is outage}

    def _free(self, action, out):
        free = [host for host in self.hosts if host.name not in out and _are_well(out, host.cell)]
        if action == "black out":
            free = [host for host in free if f"{host.name}-bmc" not in out]
        if self.in_opening(out):
            # A third silent host in a cell would hold the fence that the opening waits for.
            silent = [host.cell for host in self.hosts if host.name in out]
            free = [host for host in free if silent.count(host.cell) < 2]
        return free

    def _begin(self, action, host):
        if action in HOST_FAULTS:
            faults.inject(host, faults.EVERY_CALL, HOST_FAULTS[action])
            return
        if action == "black out":
            bmc_of(host).inject(BmcFault.DEAD)
        bmc_of(host).switch(Power.OFF)

    def _end(self, action, host):
        """The power comes back even to a fenced host, as it does after a real power cut."""
        if action in HOST_FAULTS:
            return faults.clear(host)
        with self.power_lock:
            if host.name in self.kept_off:
                return False
            bmc_of(host).switch(Power.ON)
        if action == "black out":
            bmc_of(host).inject(None)
        return None


class Bmcs(Target):
    weights = {(action, "BMC"): 6 for action in BMC_FAULTS}
    opening = tuple(weights)
    most_at_once = 4

    def __init__(self, hosts):
        self._hosts = hosts

    def longest(self, action, part):
        return LONGEST_HOST_OUTAGE

    def strike(self, action, part, pick, out):
        """Half are aimed at a host that is down, since only then does its BMC matter."""
        spared = self._hosts.in_opening(out)
        free = [
            host for host in self._hosts.hosts if f"{host.name}-bmc" not in out and host.name not in spared
        ]
        if pick < 0.5:
            free = [host for host in free if host.name in out] or free
        if not _are_well(out):
            return None
        host = free[int(2 * pick % 1 * len(free))]
        _write(lambda: bmc_of(host).inject(BMC_FAULTS[action]))
        return Outage(
            f"{host.name}-bmc", lambda: _are_well(out) and _write(lambda: bmc_of(host).inject(None))
        )


class Storage(Target):
    weights = {(action, "storage"): 2.5 for action in STORAGE_FAULTS}
    opening = tuple(weights)

    def __init__(self):
        self._set_fault = partial(set_fault, Backend.objects.get())

    def strike(self, action, part, pick, out):
        if not _are_well(out):
            return None
        _write(self._set_fault, STORAGE_FAULTS[action])
        return Outage(part, lambda: _are_well(out) and _write(self._set_fault, None))


def every_host():
    cells.names()  # It makes their databases known to this process.
    return [host for cell in CELLS for host in Host.objects.using(cell).order_by("name")]


def is_behind(out):
    """Whether several operations have waited for a worker for longer than any one fault lasts."""
    now = timezone.now()
    waiting = Operation.objects.filter(Q(owner=None) | Q(lease_until__lt=now), finished_at=None)
    overdue = waiting.filter(run_at__lt=now - timedelta(seconds=LONGEST_OUTAGE))
    return sum(_ask(overdue.using(cell).count) or 0 for cell in CELLS if _are_well(out, cell)) > MOST_OVERDUE


def _with_protected_servers(hosts):
    by_cell = {host.cell: [each for each in hosts if each.cell == host.cell] for host in hosts}
    return {server.host for cell in by_cell for server in protection.protected_on(cell, by_cell[cell])}


def _are_well(out, *cells):
    return not any(name in out or f"disk of {name}" in out for name in ("control", *cells))


def _write(change, *arguments):
    """Whether it is known to be done. A database may be slow or still starting, though no fault is on it."""
    with suppress(DatabaseUnavailable):
        return change(*arguments) is not False
    return False


def _ask(question, *arguments):
    with suppress(DatabaseUnavailable):
        return question(*arguments)
    return None
