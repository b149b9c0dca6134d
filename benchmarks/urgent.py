"""Fills every bulk thread of a cell with slow copies, and times how soon urgent work starts.

    .venv/bin/python -m benchmarks.urgent

It starts `up --postgres` and snapshots 20 servers on hosts whose copies hang. An abort is timed until its
server is ACTIVE, a new security rule until the cell has compared its servers' rules, and a host check from
when it is due. Exits 1 if any takes over 1 s.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import population
from benchmarks.abort import migrate
from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually

ROUNDS = 10
COPIES = 20
BULK_THREADS = 8  # Two workers' worth.
CHECK_SECONDS = 1.0
SLOWEST_ALLOWED = 1.0
HOSTS = ("cell1-host1", "cell1-host2")
SETTINGS = {"CLOUDSITE_HOST_CHECK_SECONDS": str(CHECK_SECONDS), "CLOUDSITE_SECURITY_RULES_SECONDS": "3600"}


def next_round(cloud: LiveCloud, kind: str):
    """When the reconciler is next due, by the database's clock. That changes as each round ends."""
    query = "SELECT run_at FROM core_operation WHERE kind = %s AND owner IS NULL AND run_at > now()"
    return eventually(lambda: cloud.sql("cell1", query, [kind]))[0][0]


def round_after(cloud: LiveCloud, kind: str, due):
    return eventually(lambda: (then := next_round(cloud, kind)) != due and then)


def busy_copying(cloud: LiveCloud) -> bool:
    query = "SELECT count(*) FROM core_operation WHERE kind = 'compute.snapshot' AND owner IS NOT NULL"
    return cloud.sql("cell1", query)[0][0] == BULK_THREADS


def time_abort(cloud: LiveCloud, server: str, migration: str) -> float:
    began = time.monotonic()
    cloud.admin.delete(migration, version="2.65", expect=202)
    cloud.admin.wait_for_status(server, "ACTIVE")
    return time.monotonic() - began


def time_rule(cloud: LiveCloud, group: str, port: int) -> float:
    rule = {"security_group_id": group, "direction": "ingress", "protocol": "tcp"}
    rule |= {"port_range_min": port, "port_range_max": port}
    due, began = next_round(cloud, "compute.watch_rules"), time.monotonic()
    cloud.admin.post("/network/v2.0/security-group-rules", json={"security_group_rule": rule}, expect=201)
    round_after(cloud, "compute.watch_rules", due)
    return time.monotonic() - began


def time_check(cloud: LiveCloud) -> float:
    """A round is due one interval after the last one began, so what is over that is its wait."""
    due = next_round(cloud, "compute.check_hosts")
    return (round_after(cloud, "compute.check_hosts", due) - due).total_seconds() - CHECK_SECONDS


def main() -> str | None:
    seconds = {"abort": [], "security rule": [], "host check": []}
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "c", "--postgres", "--migration-seconds=600", settings=SETTINGS) as cloud,
    ):
        admin = cloud.admin
        population.lift_quota(cloud, admin, ROUNDS + COPIES)
        copied = [admin.boot(host=HOSTS[number % 2]) for number in range(COPIES)]
        first, *waiting = [admin.boot(host=HOSTS[0]) for _ in range(1 + ROUNDS)]
        migrate(admin, first, until="running")
        queue = {server: migrate(admin, server, until="queued") for server in waiting}
        group = admin.get("/network/v2.0/security-groups", expect=200).json()["security_groups"][0]["id"]
        for host in HOSTS:
            hang = "INSERT INTO compute_simulatedfault (host, call, effect) VALUES (%s, 'snapshot', 'hang')"
            cloud.sql("cell1", hang, [host])
        for server in copied:
            admin.post(
                f"/compute/v2.1/servers/{server}/action", json={"createImage": {"name": "c"}}, expect=202
            )
        for port, (server, migration) in enumerate(queue.items(), 1):
            eventually(lambda: busy_copying(cloud), "every bulk thread to be busy")
            seconds["abort"].append(time_abort(cloud, server, migration))
            seconds["security rule"].append(time_rule(cloud, group, port))
            seconds["host check"].append(time_check(cloud))
        cloud.sql("cell1", "DELETE FROM compute_simulatedfault")
    for label, each in seconds.items():
        print(
            f"{label:<15}median {1000 * statistics.median(each):4.0f} ms  slowest {1000 * max(each):4.0f} ms"
        )
    return "Urgent work waited too long." if max(map(max, seconds.values())) > SLOWEST_ALLOWED else None


if __name__ == "__main__":
    sys.exit(main())
