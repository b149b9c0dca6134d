"""Compares a cloud of 1,000,000 servers in 75 cells with one of 10,000 in two.

    .venv/bin/python -m benchmarks.growth

Each is an `up --postgres`. In the large one, 15 cells share each PostgreSQL server. One project owns all of
the servers, under a finite quota, and each server has a claim and a port. The clouds take turns. A cost is
the median time that a client waits, and also the CPU time of the whole cloud, less what it uses when idle.
Exits 1 if either grows more than threefold, or if the large cloud, idle, uses over half a core.
"""

import os
import signal
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

from benchmarks import footprint, population
from benchmarks.arguments import parser_of
from benchmarks.compute.workloads import Target
from tests.kit.live import BUSY, LiveCloud

GROWTH_ALLOWED = 3
IDLE_CORES_ALLOWED = 0.5
START_SECONDS = 1800


class Subject:
    """One cloud, and what each workload has cost in it."""

    def __init__(self, cloud, networks, options):
        self.cloud = cloud
        member = cloud.member
        boot = member.server_request()["server"]
        url = f"{cloud.url}/compute/v2.1"
        self.api = Target(url, member.token, boot["imageRef"], boot["flavorRef"], options, networks)
        self.api.prepare()
        self._servers = cycle(self.api.existing)
        self.idle_cores = 0.0
        self.cpu = defaultdict(list)

    def page(self):
        self.api.page("/servers/detail", "page")

    def later_page(self):
        path = f"/servers/detail?limit={self.api.options.rows}&marker={self.api.existing[-1]}"
        self.api.call("GET", path, metric="later_page")

    def brief_page(self):
        self.api.page("/servers", "brief_page")

    def short_page(self):
        self.api.call("GET", "/servers/detail?limit=20", metric="short_page")

    def limits(self):
        self.api.call("GET", "/limits", metric="limits")

    def show(self):
        self.api.call("GET", f"/servers/{next(self._servers)}", metric="show")

    def boot(self):
        self.api.boot(timed=True)

    def gone(self):
        self.api.delete(next(iter(self.api.booted)), timed=True)

    def run(self, workload, times):
        self.api.hang_up()  # It may have timed out during the other cloud's turn.
        work = getattr(self, workload)
        used, began = footprint.cpu_seconds(self.cloud), time.monotonic()
        for _ in range(times):
            work()
        used = footprint.cpu_seconds(self.cloud) - used - self.idle_cores * (time.monotonic() - began)
        self.cpu[workload].append(1000 * used / times)

    def costs(self, workload):
        return statistics.median(self.api.samples[workload]), statistics.median(self.cpu[workload])


WORKLOADS = {
    "page": 10,
    "later_page": 10,
    "brief_page": 10,
    "short_page": 30,
    "limits": 10,
    "show": 600,
    "boot": 30,
    "gone": 30,
}
"""How many requests make one round."""


def build(stack, servers, hosts, cells, cells_per_server):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    shape = f"--cells={cells}", f"--cells-per-server={cells_per_server}", "--hosts=1"
    cloud = LiveCloud(folder / "cloud", "--postgres", *shape, settings=BUSY, start_seconds=START_SECONDS)
    stack.enter_context(cloud)
    population.add_hosts(cloud, hosts // cells - 1)
    population.lift_quota(cloud, cloud.member, servers)
    networks = population.add_network(cloud.member)
    population.add_servers(cloud, cloud.member, servers, networks)
    print(f"Built {servers:,} servers and {hosts:,} hosts in {cells} cells", flush=True)
    return cloud, networks


def rest(subjects, seconds):
    before = [footprint.cpu_seconds(subject.cloud) for subject in subjects]
    time.sleep(seconds)
    for subject, used in zip(subjects, before, strict=True):
        subject.idle_cores = (footprint.cpu_seconds(subject.cloud) - used) / seconds


def compare(small, large, options):
    """Prints the figures, and returns the promises that were broken."""
    broken = []
    rest([small, large], options.rest)
    for name, subject in (("small", small), ("large", large)):
        print(f"idle, {name}: {subject.idle_cores:.3f} cores, {footprint.memory_mib(subject.cloud):.0f} MiB")
    if large.idle_cores > IDLE_CORES_ALLOWED:
        broken.append("The idle load is too high.")
    print(f"{'ms':18}{'small':>9}{'large':>9}{'growth':>9}")
    for workload, times in WORKLOADS.items():
        for turn in range(options.rounds):
            for subject in (small, large)[:: -1 if turn % 2 else 1]:
                subject.run(workload, times)
        for kind, less, more in zip(
            ("wait", "CPU"), small.costs(workload), large.costs(workload), strict=True
        ):
            print(f"{workload:12}{kind:6}{less:9.1f}{more:9.1f}{more / less:8.2f}x", flush=True)
            if more > GROWTH_ALLOWED * less:
                broken.append(f"The {kind} of {workload} grew too much.")
    print("Load average: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
    return broken


def parse_arguments():
    numbers = [
        ("servers", 1_000_000, "servers in the large cloud"),
        ("hosts", 37_500, "hosts in the large cloud"),
        ("cells", 75, "cells in the large cloud"),
        ("share", 15, "of its cells to one PostgreSQL server"),
        ("rows", 1000, "servers in a page"),
        ("rounds", 3, "repeats of each workload"),
        ("settle", 120, "seconds for the workers to take in what was copied"),
        ("rest", 300, "seconds over which the idle load is measured"),
    ]
    parser = parser_of(__doc__, numbers)
    parser.set_defaults(concurrency=8, timeout=180)
    return parser.parse_args()


def main():
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the clouds then too.
    with ExitStack() as stack:
        large = build(stack, options.servers, options.hosts, options.cells, options.share)
        small = build(stack, servers=10_000, hosts=1000, cells=2, cells_per_server=1)
        time.sleep(options.settle)
        return "\n".join(compare(Subject(*small, options), Subject(*large, options), options)) or 0


if __name__ == "__main__":
    sys.exit(main())
