"""Kill, hang and cut off simulated hosts, their BMCs and the volumes' storage.

These are rows, which the simulators' own functions write. So Django must be set up on the cloud, and a fault
begins and ends only while the databases that hold them are well.
"""

import threading
from contextlib import suppress
from functools import partial

from baremetal.states import Power
from baremetal.store.simulator import BmcFault
from cloudsite.core.db import DatabaseUnavailable, cells
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Backend
from cloudsite.volumes.store.simulator import set_fault
from compute.drivers.simulator import Effect
from compute.models import HoldCause, Host, Recovery, RecoveryStatus
from compute.store import protection
from compute.store import simulated_faults as faults
from tests.chaos.faults import Outage, Target
from tests.kit.failures import bmc_of

CELLS = ("cell1", "cell2")
LONGEST_HOST_OUTAGE = 12
"""About twice what a fence takes, so that hosts come back at every stage of a recovery."""
HOST_FAULTS = {"cut off": Effect.UNREACHABLE, "hang": Effect.HANG}
BMC_FAULTS = {"kill": BmcFault.DEAD, "hang": BmcFault.HANG, "jam": BmcFault.STUCK}
STORAGE_FAULTS = {"cut off": Fault.DOWN, "hang": Fault.HUNG, "fill": Fault.FULL}


class Hosts(Target):
    """The first host that is cut off stays so until its servers run elsewhere.

    A blackout takes a host and its BMC. The first is in the other cell, and lasts until its recovery is held.
    """

    weights = {("cut off", "host"): 7, ("black out", "host"): 2, ("kill", "host"): 7, ("hang", "host"): 4}
    opening = tuple(weights)
    most_at_once = 4

    def __init__(self):
        self.hosts = every_host()
        self.power_lock = threading.Lock()
        self.kept_off = set()
        """The names of those for which the operator is vouching. Add to it with `power_lock` held."""
        self._first = {}
        self._awaited = {
            "cut off": (CELLS[0], {"status": RecoveryStatus.DONE}),
            "black out": (CELLS[1], {"hold": HoldCause.BMC}),
        }

    def longest(self, action, part):
        return LONGEST_HOST_OUTAGE

    def strike(self, action, part, pick, out):
        free = [host for host in self.hosts if host.name not in out and _are_well(out, host.cell)]
        if action == "black out":
            free = [host for host in free if f"{host.name}-bmc" not in out]
        cell, outcome = self._awaited.get(action, (None, None))
        if cell:
            free = [
                host for host in free if host.cell == cell and _ask(protection.protected_on, cell, [host])
            ]
        elif any(out.get(name) is outage for name, outage in self._first.items()):
            # Until the opening has had its effect, more silent hosts in its cell would hold every fence.
            taken = [host.cell for host in self.hosts if host.name in out]
            free = [host for host in free if taken.count(host.cell) < 2]
        if not free:
            return None
        host = free[int(pick * len(free))]
        _write(self._begin, action, host)
        outage = Outage(host.name, lambda: _are_well(out, host.cell) and _write(self._end, action, host))
        if self._awaited.pop(action, None):
            reached = Recovery.objects.using(cell).filter(host=host.name, **outcome)
            self._first[host.name] = outage
            outage.has_told = lambda: _are_well(out, cell) and _ask(reached.exists)
        return outage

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
    weights = {(action, "BMC"): 4 for action in BMC_FAULTS}
    opening = tuple(weights)
    most_at_once = 4

    def __init__(self):
        self.hosts = every_host()

    def longest(self, action, part):
        return LONGEST_HOST_OUTAGE

    def strike(self, action, part, pick, out):
        """Half are aimed at a host that is down, since only then does its BMC matter."""
        free = [host for host in self.hosts if f"{host.name}-bmc" not in out]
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
