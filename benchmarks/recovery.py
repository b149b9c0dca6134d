"""Kills a host with 100 protected servers, and times how soon they are ACTIVE on other hosts.

    .venv/bin/python -m benchmarks.recovery

It starts `up --postgres`, and then `up`, with default settings. In each, one host loses its power and another
is cut off while its guests run on. Half of the servers boot from volumes. Times count from when the `local`
command is typed. Exits 1 if the first server takes over 45 s, the last is over 15 s behind it, or a server
does not end with exactly one running guest.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import footprint, population
from benchmarks.arguments import parser_of
from tests.kit.live import LiveClient, LiveCloud
from tests.kit.waiting import eventually

FIRST_ALLOWED = 45.0
SPREAD_ALLOWED = 15.0
PATIENCE = 300
MODES = {"postgres": ["--postgres"], "sqlite": []}
DEATHS = {"power cut": ("stop", "cell1"), "cut off": ("freeze", "cell2")}
HOST = "OS-EXT-SRV-ATTR:host"


def active_hosts(admin: LiveClient, name: str) -> dict[str, str]:
    """The host of each server of this name that is ACTIVE, by its id."""
    found = admin.get("/compute/v2.1/servers/detail", params={"name": name}, expect=200).json()["servers"]
    return {each["id"]: each[HOST] for each in found if each["status"] == "ACTIVE"}


def fill(admin: LiveClient, host: str, count: int) -> None:
    """The servers are named after the host."""
    image = admin.server_request()["server"]["imageRef"]
    root = {"source_type": "image", "destination_type": "volume", "uuid": image, "boot_index": 0}
    from_volume = {"imageRef": "", "block_device_mapping_v2": [root | {"volume_size": 1}]}
    from_image = {"metadata": {"HA_Enabled": "True"}}
    for number in range(count):
        admin.boot(host, host=host, wait=False, **(from_volume if number % 2 else from_image))
    eventually(lambda: len(active_hosts(admin, host)) == count, "the servers to boot", PATIENCE)


def time_recovery(cloud: LiveCloud, action: str, host: str, count: int) -> tuple[float, float, float]:
    """Seconds until the first server is back, until the last is, and of the cloud's CPU in between."""

    def back() -> int:
        """A server's host changes as it becomes ACTIVE, and this list takes little from the workers."""
        left = cloud.admin.get("/compute/v2.1/servers", params={"host": host}, expect=200).json()["servers"]
        return count - len(left)

    began = time.monotonic()
    cloud.local(action, host)
    eventually(back, "the first server to be back", PATIENCE)
    first, cpu = time.monotonic() - began, footprint.cpu_seconds(cloud)
    eventually(lambda: back() == count, "the last server to be back", PATIENCE)
    eventually(lambda: len(active_hosts(cloud.admin, host)) == count, "all to be ACTIVE", PATIENCE)
    return first, time.monotonic() - began, footprint.cpu_seconds(cloud) - cpu


def measure(mode: str, count: int) -> Iterator[str]:
    """Yields each miss."""
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--hosts=3", *MODES[mode], start_seconds=PATIENCE) as cloud,
    ):
        admin = cloud.admin
        population.lift_quota(cloud, admin, count)
        unlimited = {"quota_set": {"volumes": -1, "gigabytes": -1}}
        admin.put(f"/volume/v3/os-quota-sets/{admin.project_id}", json=unlimited, expect=200)
        admin.put(f"/network/v2.0/quotas/{admin.project_id}", json={"quota": {"port": -1}}, expect=200)
        for death, (action, cell) in DEATHS.items():
            host = f"{cell}-host1"
            fill(admin, host, count)
            first, last, cpu = time_recovery(cloud, action, host, count)
            figures = (first, last - first, cpu, os.getloadavg()[0])
            print(f"{mode:10}{death:12}" + "".join(f"{each:11.1f}" for each in figures), flush=True)
            if first > FIRST_ALLOWED:
                yield f"On {mode}, the first server took too long ({death})."
            if last - first > SPREAD_ALLOWED:
                yield f"On {mode}, the last server took too long ({death})."
            running = "SELECT count(*), count(DISTINCT uuid) FROM compute_simulatedguest WHERE power = 1"
            if cloud.sql(cell, running) != [(count, count)]:
                yield f"On {mode}, a server runs twice or not at all ({death})."


def main() -> str | None:
    options = parser_of(__doc__, [("servers", 100, "servers on each host that dies")], MODES).parse_args()
    print(f"{'seconds':22}{'first':>11}{'then last':>11}{'their CPU':>11}{'load':>11}")
    modes = [options.only] if options.only else MODES
    return " ".join(miss for mode in modes for miss in measure(mode, options.servers)) or None


if __name__ == "__main__":
    sys.exit(main())
