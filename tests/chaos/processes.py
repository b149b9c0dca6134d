"""Kill and freeze the parts of one cloud. Only its own OVN and descendants of its `up` are signalled."""

import re
import signal
from contextlib import suppress

import psutil

from cloudsite.local.errors import LocalError
from cloudsite.local.services import WORKER_READY
from tests.chaos.faults import LONGEST_OUTAGE, Outage, Target

WORKERS = ("worker1", "worker2")
DATABASES = ("control", "cell0", "cell1", "cell2")
API_PROCESS = "api process"
PARTS = (*DATABASES, "redis", "api", *WORKERS)
NORTH, SOUTH, NORTHD = "ovn north", "ovn south", "ovn-northd"


class Processes(Target):
    # What starts slowly is killed seldom, so that the cloud is mostly there to be hit.
    weights = {
        **{("freeze", worker): 7 for worker in WORKERS},
        **{("kill", worker): 1.8 for worker in WORKERS},
        ("freeze", API_PROCESS): 8,
        ("kill", API_PROCESS): 8,
        ("kill", "api"): 0.3,
        ("freeze", "redis"): 4,
        ("kill", "redis"): 4,
        **{("freeze", cell): 3 for cell in ("cell1", "cell2")},
        **{("kill", cell): 1.5 for cell in ("cell1", "cell2")},
        ("freeze", "cell0"): 1,
        ("kill", "cell0"): 1,
        ("freeze", "control"): 2,
        ("kill", "control"): 1,
        ("freeze", NORTH): 6,
        ("kill", NORTH): 5,
        ("wipe", NORTH): 7,
        **{(action, part): 2.5 for action in ("freeze", "kill") for part in (SOUTH, NORTHD)},
    }
    most_at_once = 4

    def __init__(self, cloud, central):
        self.cloud = cloud
        self.central = central
        self._ovn = {NORTH: central.north, SOUTH: central.south, NORTHD: central.northd}
        self._log_sizes = dict.fromkeys(WORKERS, 0)

    def longest(self, action, part):
        return {"freeze": LONGEST_OUTAGE, "kill": 1, "wipe": 0.1}[action]

    def strike(self, action, part, pick, out):
        if part in out or not (victims := self._victims(part, pick)):
            return None
        if action == "wipe":
            self._lose_rows(pick)
            return Outage(part, lambda: True)
        _signal(victims, signal.SIGSTOP)
        if part != API_PROCESS:  # With the parent stopped, no child can be born unseen.
            with suppress(psutil.NoSuchProcess):
                victims += victims[0].children(recursive=True)
        _signal(victims, signal.SIGKILL if action == "kill" else signal.SIGSTOP)
        if action == "kill" and part in WORKERS:
            self._log_sizes[part] = self._log_of(part).stat().st_size

        def end():
            if action == "freeze":
                _signal(victims, signal.SIGCONT)
            elif part != API_PROCESS:
                self._start(part)
            return True

        return Outage(part, end)

    def tend(self, out):
        """Start what could not start during some other fault, and a database that a full disk has ended."""
        for part in re.findall(r"^(\S+) +stopped", self.cloud.local("status"), re.MULTILINE):
            if part in PARTS and not {part, f"disk of {part}"} & out.keys():
                self._start(part)

    def heal(self):
        self.central.start()
        for part in PARTS:
            self.cloud.local("start", part)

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

    def _victims(self, part, pick):
        if part in self._ovn:
            return [psutil.Process(self._ovn[part].start().pid)]
        name = "api" if part == API_PROCESS else part
        if (pid := self.cloud.pid(name)) is None or (part in WORKERS and not self._is_ready(part)):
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

    def _start(self, part):
        with suppress(LocalError):  # `tend` tries again, and it must start in `heal`.
            self._ovn[part].start() if part in self._ovn else self.cloud.local("start", part)

    def _is_ready(self, worker):
        with self._log_of(worker).open("rb") as log:
            log.seek(self._log_sizes[worker])
            return WORKER_READY.encode() in log.read()

    def _log_of(self, worker):
        return self.cloud.folder.logs / f"{worker}.log"


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # Also raised if its id has been reused.
            process.send_signal(number)
