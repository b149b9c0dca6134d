"""Backfill a million rows on the workers, and compare the API's latency meanwhile with its idle value.

Run as `python -m benchmarks.backfill [--rows N]`. It starts its own `up --postgres`, and exits 1 if the
99th percentile more than doubles or the workers' memory grows.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from tests.kit.live import LiveCloud

MIGRATION = "populate_queued_for_delete"
SERVERS = "/compute/v2.1/servers"
PAUSE = 0.01
IDLE_SECONDS = 30
MOST_SLOWDOWN = 2.0
MOST_GROWTH_MIB = 10


def plant(cloud: LiveCloud, rows: int) -> None:
    """Copies of one real server in each cell, nine in ten of them deleted, all with null mappings."""
    for cell in ("cell1", "cell2"):
        new_id = f"md5('{cell}' || n)::uuid"
        state = "CASE WHEN mod(n, 10) = 0 THEN 'active' ELSE 'deleted' END"
        shared = {"uuid": new_id, "project_id": "'old-' || mod(n, 1000)"}
        copy(cloud, cell, "compute_server", rows // 2, **shared, state=state, host="NULL")
        mapping = {"cell": f"'{cell}'", "queued_for_delete": "NULL::boolean"}
        copy(cloud, "control", "compute_instancemapping", rows // 2, **shared, **mapping)
    for database in ("control", "cell1", "cell2"):
        cloud.sql(database, "ANALYZE")
        cloud.sql(database, "CHECKPOINT")


def copy(cloud: LiveCloud, database: str, table: str, count: int, **changed: str) -> None:
    found = cloud.sql(
        database, "SELECT column_name FROM information_schema.columns WHERE table_name = %s", [table]
    )
    values = {f'"{name}"': changed.get(name, f'model."{name}"') for (name,) in found}
    cloud.sql(
        database,
        f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
        f"FROM (SELECT * FROM {table} LIMIT 1) model, generate_series(1, %s) n",
        [count],
    )


def watch(cloud: LiveCloud, server: str, over: Callable[[], bool]) -> list[float]:
    """One client's latencies in milliseconds, on routes that all use the table being converted."""
    paths = itertools.cycle([f"{SERVERS}/{server}", f"{SERVERS}/detail", "/compute/v2.1/limits"])
    latencies = []
    while not over():
        for path in itertools.islice(paths, 60):
            started = time.perf_counter()
            cloud.member.get(path, version="2.74", expect=200)
            latencies.append(1000 * (time.perf_counter() - started))
            time.sleep(PAUSE)
    return latencies


def describe(name: str, latencies: list[float]) -> float:
    cuts = statistics.quantiles(latencies, n=100)
    print(f"{name:<9}{len(latencies):>7} requests   p50 {cuts[49]:5.1f} ms   p99 {cuts[98]:5.1f} ms")
    return cuts[98]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, LiveCloud(Path(folder) / "cloud", "--postgres") as cloud:
        servers = [cloud.member.boot() for _ in range(8)]
        plant(cloud, rows)
        workers = [psutil.Process(cloud.pid(name)) for name in ("worker1", "worker2")]
        memory = []

        def finished() -> bool:
            memory.append(sum(worker.memory_info().rss for worker in workers) / 2**20)
            running = "SELECT 1 FROM core_operation WHERE subject = %s AND finished_at IS NULL"
            return not cloud.sql("control", running, [MIGRATION])

        idle_until = time.monotonic() + IDLE_SECONDS
        idle = describe("idle", watch(cloud, servers[0], lambda: time.monotonic() > idle_until))
        started = time.monotonic()
        cloud.admin.put(f"/cloudsite/v1/upgrade/backfills/{MIGRATION}", expect=202)
        busy = describe("backfill", watch(cloud, servers[0], finished))
        seconds = time.monotonic() - started
        marked = "SELECT queued_for_delete, count(*) FROM compute_instancemapping GROUP BY 1"
        counts = dict(cloud.sql("control", marked))
    early, late = memory[len(memory) // 10], max(memory)
    print(f"{rows:,} rows in {seconds:.0f} s: {counts}. p99 is {busy / idle:.2f} times its idle value.")
    print(f"The two workers held {early:.0f} MiB after a tenth of the time, and {late:.0f} MiB at most.")
    right = counts == {True: rows - rows // 10, False: rows // 10 + len(servers)}
    return 0 if right and busy <= MOST_SLOWDOWN * idle and late - early <= MOST_GROWTH_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
