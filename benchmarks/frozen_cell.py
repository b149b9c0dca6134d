"""Freezes one cell's PostgreSQL while 32 clients list servers, and compares with the healthy cloud.

    .venv/bin/python -m benchmarks.frozen_cell

It starts `up --postgres` with two cells, and boots servers into both. The clients never pause, so each
freeze meets requests in flight on open connections. Healthy and frozen spells take turns, so that other
load on the machine falls on both. Exits 1 if a request fails, omits a server or takes over 3 s; if the
median with the breaker open is over 1.2 times the healthy one; or if the cell takes over 10 s to return.
"""

import argparse
import http.client
import json
import statistics
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests.kit.live import LiveCloud

SLOWEST_ALLOWED = 3.0
RATIO_ALLOWED = 1.2
RETURN_ALLOWED = 10.0
BREAKER_OPENS_WITHIN = 3.0


@dataclass(frozen=True)
class Sample:
    began: float
    seconds: float
    incomplete: bool
    error: str | None


class Clients:
    """Each lists on a connection of its own, one request after another."""

    def __init__(self, url: str, token: str, count: int, servers: int) -> None:
        self.samples: list[Sample] = []
        self._address = urlsplit(url).netloc
        self._headers = {"X-Auth-Token": token, "OpenStack-API-Version": "compute 2.69"}
        self._servers = servers
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._list, daemon=True) for _ in range(count)]

    def __enter__(self) -> "Clients":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _list(self) -> None:
        connection = http.client.HTTPConnection(self._address, timeout=30)
        while not self._stopping.is_set():
            began, incomplete = time.monotonic(), False
            try:
                connection.request("GET", "/compute/v2.1/servers/detail", headers=self._headers)
                response = connection.getresponse()
                body = response.read()
                seconds = time.monotonic() - began
                incomplete = "X-Cloudsite-Incomplete" in response.headers
                error = self._check(response.status, body, incomplete)
            except (OSError, http.client.HTTPException) as failure:
                seconds, error = time.monotonic() - began, repr(failure)
                connection.close()
            self.samples.append(Sample(began, seconds, incomplete, error))
        connection.close()

    def _check(self, status: int, body: bytes, incomplete: bool) -> str | None:
        if status != 200:
            return f"{status} {body[:200]!r}"
        statuses = [server["status"] for server in json.loads(body)["servers"]]
        if len(statuses) != self._servers:
            return f"{len(statuses)} servers were listed"
        if "ACTIVE" not in statuses or ("UNKNOWN" in statuses) != incomplete:
            return f"the statuses were {sorted(set(statuses))} with incomplete={incomplete}"
        return None


@dataclass(frozen=True)
class Round:
    began: float
    frozen: float
    thawed: float
    ended: float


def fill(cloud: LiveCloud, count: int) -> None:
    member = cloud.member
    unlimited = {"quota_set": dict.fromkeys(("instances", "cores", "ram"), -1)}
    cloud.admin.put(f"/compute/v2.1/os-quota-sets/{member.project_id}", json=unlimited, expect=200)
    for server in [member.boot(f"server-{number}", wait=False) for number in range(count)]:
        member.wait_for_status(server, "ACTIVE")


def footprint(cloud: LiveCloud) -> str:
    api = psutil.Process(cloud.pid("api")).children()
    return f"{sum(p.num_threads() for p in api)} threads, {sum(p.num_fds() for p in api)} descriptors"


def play(cloud: LiveCloud, clients: Clients, seconds: float) -> Round:
    began = time.monotonic()
    time.sleep(seconds)
    before, frozen = footprint(cloud), time.monotonic()
    with cloud.outage("freeze", "cell2"):
        time.sleep(BREAKER_OPENS_WITHIN + seconds)
        print(f"API healthy: {before}; frozen: {footprint(cloud)}", flush=True)
        thawed = time.monotonic()
    while time.monotonic() < thawed + 2 * RETURN_ALLOWED and any(
        s.incomplete for s in clients.samples[-200:]
    ):
        time.sleep(0.2)
    return Round(began, frozen, thawed, time.monotonic())


def report(samples: list[Sample], rounds: list[Round]) -> list[str]:
    """Prints the figures, and returns the promises that were broken."""

    def between(start: float, end: float) -> list[Sample]:
        return [
            sample for sample in samples if start <= sample.began and sample.began + sample.seconds <= end
        ]

    healthy = [s for r in rounds for s in between(r.began, r.frozen)]
    open_ = [s for r in rounds for s in between(r.frozen + BREAKER_OPENS_WITHIN, r.thawed)]
    for name, spell in (("healthy", healthy), ("breaker open", open_), ("whole run", samples)):
        times = [sample.seconds * 1000 for sample in spell]
        median, slowest = statistics.median(times), max(times)
        print(f"{name:<13}{len(times):>7} requests  median {median:7.1f} ms  slowest {slowest:7.1f} ms")
    ratio = statistics.median(s.seconds for s in open_) / statistics.median(s.seconds for s in healthy)
    back = max(s.began - r.thawed for r in rounds for s in between(r.frozen, r.ended) if s.incomplete)
    errors = [sample.error for sample in samples if sample.error]
    print(f"failed {len(errors)}; frozen/healthy median {ratio:.2f}; cell back within {back:.1f} s")
    promises = {
        f"A request failed: {errors[:1]}": not errors,
        "A request took too long.": max(sample.seconds for sample in samples) <= SLOWEST_ALLOWED,
        "The median rose too far.": ratio <= RATIO_ALLOWED,
        "The cell came back too late.": back <= RETURN_ALLOWED,
        "The frozen cell went on answering.": all(sample.incomplete for sample in open_),
    }
    return [broken for broken, kept in promises.items() if not kept]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--servers", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=5, help="of each healthy and each frozen spell")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--postgres", start_seconds=900) as cloud,
    ):
        fill(cloud, options.servers)
        with Clients(cloud.url, cloud.member.token, options.clients, options.servers) as clients:
            time.sleep(2)  # Connections and caches warm up.
            rounds = [play(cloud, clients, options.seconds) for _ in range(options.rounds)]
    sys.exit("\n".join(report(clients.samples, rounds)) or None)


if __name__ == "__main__":
    main()
