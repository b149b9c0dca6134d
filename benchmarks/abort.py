"""Queues 40 live migrations behind one that runs, and times taking each of them back.

    .venv/bin/python -m benchmarks.abort

It starts `up --postgres`. An abort is over when the server is ACTIVE again on its source. Exits 1 if one
takes over 1 s, or leaves a claim on the destination.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import population
from tests.kit.live import LiveClient, LiveCloud
from tests.kit.waiting import eventually

QUEUED = 40
SLOWEST_ALLOWED = 1.0
SOURCE = "cell1-host1"


def migrate(admin: LiveClient, server: str, until: str) -> str:
    """Returns the migration's path."""
    path = f"/compute/v2.1/servers/{server}"
    body = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
    admin.post(f"{path}/action", json=body, version="2.65", expect=202)

    def arrived() -> list[int]:
        listed = admin.get(f"{path}/migrations", version="2.65", expect=200).json()["migrations"]
        return [each["id"] for each in listed if each["status"] == until]

    return f"{path}/migrations/{eventually(arrived, f'a migration to be {until}')[0]}"


def main() -> str | None:
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--postgres", "--migration-seconds=600") as cloud,
    ):
        admin = cloud.admin
        population.lift_quota(cloud, admin, QUEUED)
        first, *servers = [admin.boot(host=SOURCE) for _ in range(1 + QUEUED)]
        migrate(admin, first, until="running")
        queue = {server: migrate(admin, server, until="queued") for server in servers}
        answered, over = [], []
        for server, migration in queue.items():
            began = time.monotonic()
            admin.delete(migration, version="2.65", expect=202)
            answered.append(time.monotonic() - began)
            admin.wait_for_status(server, "ACTIVE")
            over.append(time.monotonic() - began)
        ((consumers,),) = cloud.sql(
            "control", "SELECT count(DISTINCT consumer_uuid) FROM placement_allocation"
        )
    for label, seconds in (("answered", answered), ("ACTIVE again", over)):
        median, slowest = 1000 * statistics.median(seconds), 1000 * max(seconds)
        print(f"{label:<14}median {median:4.0f} ms  slowest {slowest:4.0f} ms")
    if consumers != QUEUED + 2:  # The running migration holds a claim beside its server's.
        return "An abort left a claim behind."
    return "An abort took too long." if max(over) > SLOWEST_ALLOWED else None


if __name__ == "__main__":
    sys.exit(main())
