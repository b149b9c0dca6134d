"""Times Cloudsite's Compute API beside OpenStack Nova's, from outside, and weighs both when idle.

    .venv/bin/python -m benchmarks.compute

It starts `up --postgres --hosts 4` and Nova 34 (benchmarks/peers/nova), each with two cells, and gives
each the same number of servers. Cloudsite checks real tokens, policy and a finite quota, and its commits
are durable. Nova's identity, image and network services are instant stubs. Figures are medians; a ratio
above 1 means that Cloudsite is better. Exits 1 on a wrong answer, or on a ratio below its floor.
"""

import argparse
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import footprint, population
from benchmarks.arguments import positive
from benchmarks.compute import report
from benchmarks.compute.workloads import BenchError, Target, measure
from tests.kit.live import LiveCloud

PEER = Path(__file__).resolve().parents[1] / "peers" / "nova"


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, default, meaning in [
        ("servers", 2000, "servers on each side"),
        ("rows", 1000, "page size of the list requests"),
        ("rounds", 3, "repeats of each scenario"),
        ("concurrency", 8, "clients in the rate scenarios"),
        ("boots", 24, "servers booted in each round of the boot rate"),
        ("seconds", 4, "length of a round of the show rate"),
        ("timeout", 180, "seconds allowed for a request, boot or delete"),
        ("rest", 30, "idle seconds between the last scenario and the reading of memory"),
    ]:
        parser.add_argument(f"--{name}", type=positive, default=default, help=f"{meaning} (%(default)s)")
    parser.add_argument("--alone", action="store_true", help="time Cloudsite with no peer")
    return parser.parse_args()


def nova(*words):
    return subprocess.run([PEER, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def start_nova(stack, options):
    stack.callback(nova, "down")
    printed = nova("up")
    peer = json.loads(printed[printed.index("{") :])
    nova("seed", str(options.servers))
    return Target(peer["url"], peer["token"], peer["image"], peer["flavor"], options)


def nova_memory_mib():
    """Without the stubs, which are no part of Nova."""
    groups = re.findall(r"^(\S+) .* (\d+) MiB PSS$", nova("stats"), re.MULTILINE)
    return sum(int(mib) for group, mib in groups if group != "stubs")


def start_cloudsite(stack, options):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    cloud = stack.enter_context(LiveCloud(folder / "cloud", "--postgres", "--hosts=4", start_seconds=900))
    member = cloud.member
    population.lift_quota(cloud, member, options.servers)
    population.add_servers(cloud, member, options.servers)
    boot = member.server_request()["server"]
    return cloud, Target(
        f"{cloud.url}/compute/v2.1", member.token, boot["imageRef"], boot["flavorRef"], options
    )


def main():
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the servers then too.
    with ExitStack() as stack:
        theirs = None if options.alone else start_nova(stack, options)
        cloud, ours = start_cloudsite(stack, options)
        try:
            measure([ours, theirs] if theirs else [ours], options.rounds)
        except (BenchError, OSError, http.client.HTTPException) as error:
            return f"Stopped early: {error}"
        print("Load average: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
        time.sleep(options.rest)
        ours.record("memory", footprint.memory_mib(cloud))
        if theirs:
            theirs.record("memory", nova_memory_mib())
    return "\n".join(report.judge(ours.samples, theirs and theirs.samples, options)) or 0


if __name__ == "__main__":
    sys.exit(main())
