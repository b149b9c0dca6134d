"""Kill and freeze the parts of one cloud. Only its own OVN and descendants of its `up` are signalled."""

import random
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import psutil

from cloudsite.local.errors import LocalError
from cloudsite.local.services import WORKER_READY

WORKERS = ("worker1", "worker2")
API_PROCESS = "api process"
PARTS = ("control", "cell0", "cell1", "cell2", "redis", "api", *WORKERS)
NORTH, SOUTH, NORTHD = "ovn north", "ovn south", "ovn-northd"

# What starts slowly is killed seldom, so that the cloud is mostly there to be hit.
WEIGHTS = {
    **{("freeze", worker): 14 for worker in WORKERS},
    **{("kill", worker): 5 for worker in WORKERS},
    ("freeze", API_PROCESS): 10,
    ("kill", API_PROCESS): 10,
    ("kill", "api"): 0.5,
    ("freeze", "redis"): 4,
    ("kill", "redis"): 4,
    **{("freeze", cell): 6 for cell in ("cell1", "cell2")},
    **{("kill", cell): 3 for cell in ("cell1", "cell2")},
    ("freeze", "cell0"): 1,
    ("kill", "cell0"): 1,
    ("freeze", "control"): 4,
    ("kill", "control"): 2,
    ("freeze", NORTH): 6,
    ("kill", NORTH): 5,
    ("lose", NORTH): 7,
    **{(action, part): 1.5 for action in ("freeze", "kill") for part in (SOUTH, NORTHD)},
}
MOST_AT_ONCE = 3
MEAN_GAP = 1.0
LONGEST_FREEZE = 4.5
"""Longer than a lease and than both time-outs, so that some victims wake to find themselves replaced."""


@dataclass
class Outage:
    ends_at: float
    frozen: list


class Faults:
    def __init__(self, cloud, central, seed):
        self.cloud = cloud
        self.central = central
        self._ovn = {NORTH: central.north, SOUTH: central.south, NORTHD: central.northd}
        self.chance = random.Random(seed)
        self.dealt = Counter()
        self._outages = {}
        self._log_sizes = dict.fromkeys(WORKERS, 0)
        self._journal = cloud.folder.logs / "faults.log"

    def deal(self, count):
        """A draw that finds its victim down already is not a fault, and is not counted."""
        while self.dealt.total() < count:
            ((action, part),) = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
            seconds = self.chance.uniform(0.1, LONGEST_FREEZE if action == "freeze" else 1)
            gap, pick = self.chance.uniform(0, 2 * MEAN_GAP), self.chance.random()
            while len(self._outages) >= MOST_AT_ONCE:
                self._pass_time(0.05)
            struck = part not in self._outages and self._strike(action, part, seconds, pick)
            self._pass_time(gap if struck else 0.02)

    def heal(self):
        for outage in self._outages.values():
            _signal(outage.frozen, signal.SIGCONT)
        self._outages.clear()
        self.central.start()
        for part in PARTS:
            self.cloud.local("start", part)

    def _strike(self, action, part, seconds, pick):
        victims = self._victims(part, pick)
        if not victims:
            return False
        if action == "lose":
            self._lose_rows(pick)
            self._note(action, part, 0)
            return True
        _signal(victims, signal.SIGSTOP)
        if part != API_PROCESS:  # With the parent stopped, no child can be born unseen.
            with suppress(psutil.NoSuchProcess):
                victims += victims[0].children(recursive=True)
        _signal(victims, signal.SIGKILL if action == "kill" else signal.SIGSTOP)
        if action == "kill" and part in WORKERS:
            self._log_sizes[part] = len(self._log_of(part))
        self._outages[part] = Outage(time.monotonic() + seconds, victims if action == "freeze" else [])
        self._note(action, part, seconds)
        return True

    def _lose_rows(self, pick):
        """Empty the northbound database, or one of its tables or columns."""
        nothing = {"ports": ["set", []]}
        losses = [
            *(
                {"op": "delete", "table": table}
                for table in ("Logical_Switch", "Logical_Router", "Port_Group")
            ),
            *({"op": "delete", "table": table} for table in ("DHCP_Options", "Address_Set")),
            *({"op": "update", "table": table, "row": nothing} for table in ("Logical_Switch", "Port_Group")),
            {"op": "update", "table": "Logical_Switch_Port", "row": {"external_ids": ["map", []]}},
            None,
        ]
        if loss := losses[int(pick * len(losses))]:
            self.central.north.transact({**loss, "where": []})
        else:
            self.central.north.wipe()

    def _note(self, action, part, seconds):
        self.dealt[action, part.rstrip("012")] += 1
        with self._journal.open("a") as journal:
            print(time.strftime("%H:%M:%S"), action, part, f"{seconds:.1f} s", file=journal)
        if self.dealt.total() % 50 == 0:
            print(f"  {self.dealt.total()} faults", flush=True)

    def _victims(self, part, pick):
        if part in self._ovn:
            return [psutil.Process(self._ovn[part].start().pid)]
        name = "api" if part == API_PROCESS else part
        if (pid := self.cloud.pid(name)) is None:
            self._start(name)  # It could not start during some other fault.
            return []
        if part in WORKERS and WORKER_READY not in self._log_of(part)[self._log_sizes[part] :]:
            return []
        try:
            process = psutil.Process(pid)
            if process.ppid() != self.cloud.process.pid:
                return []
            if name != "api":
                return [process]
            serving = [each for each in process.children() if each.status() != psutil.STATUS_ZOMBIE]
        except psutil.NoSuchProcess:
            return []
        return serving and [serving[int(pick * len(serving))] if part == API_PROCESS else process]

    def _pass_time(self, seconds):
        ends_at = time.monotonic() + seconds
        while time.monotonic() < ends_at:
            time.sleep(0.02)
            for part, outage in list(self._outages.items()):
                if outage.ends_at <= time.monotonic():
                    del self._outages[part]
                    _signal(outage.frozen, signal.SIGCONT)
                    if not outage.frozen and part != API_PROCESS:
                        self._start(part)

    def _start(self, part):
        with suppress(LocalError):  # It is tried again at its next draw, and must start in `heal`.
            self._ovn[part].start() if part in self._ovn else self.cloud.local("start", part)

    def _log_of(self, worker):
        return (self.cloud.folder.logs / f"{worker}.log").read_text(errors="replace")


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # Also raised if its id has been reused.
            process.send_signal(number)
