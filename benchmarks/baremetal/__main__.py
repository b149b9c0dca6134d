"""Times Cloudsite's Bare Metal API beside Ironic's, from outside.

    .venv/bin/python -m benchmarks.baremetal

It starts `up --postgres --hosts 0` and Ironic 39 (benchmarks/peers/ironic, which needs MariaDB's server),
unless their URLs are given. Both get the same simulated nodes through the API and take turns being timed;
a ratio above 1 means that Cloudsite is better. Every node and allocation named "bmbench-*" is DELETED.
Exits 1 if Cloudsite loses an allocation or gets the race wrong, or if a ratio is below its floor.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.arguments import loopback_url, positive
from benchmarks.baremetal import report, workloads
from benchmarks.baremetal.client import BenchError, Server
from benchmarks.baremetal.workloads import CLASSES, RACE_NODES, RACE_REQUESTS
from tests.kit.live import LiveCloud

PEER = Path(__file__).resolve().parents[1] / "peers" / "ironic"


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--url", type=loopback_url)
    add("--token")
    add("--peer-url", type=loopback_url)
    add("--peer-token")
    add("--placement", action="store_true", help="give Cloudsite Placement as its back end")
    add("--alone", action="store_true", help="time Cloudsite with no peer")
    for flag, default, text in (
        ("--nodes", 1000, f"fleet size, plus {RACE_NODES} for the race"),
        ("--rounds", 3, "repetitions of each measurement"),
        ("--samples", 20, "single allocations per round"),
        ("--allocations", 128, "concurrent allocations per round, capped at a quarter of the fleet"),
        ("--concurrency", 16, "clients for enrolment and throughput"),
        ("--race-concurrency", 32, f"clients sharing the race's {RACE_REQUESTS} requests"),
    ):
        add(flag, type=positive, default=default, help=f"{text} (%(default)s)")
    add("--keep", action="store_true", help="leave the nodes for the next run to reuse")
    add("--json", action="store_true")
    args = parser.parse_args()
    if args.nodes < len(CLASSES):
        parser.error(f"--nodes must be at least {len(CLASSES)}")
    args.allocations = min(args.allocations, args.nodes // 4)
    args.keep |= not (args.url or args.peer_url)  # Servers that were started here are thrown away whole.
    return args


def start_cloudsite(stack, placement):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    settings = {"CLOUDSITE_ALLOCATION_BACKEND": "placement"} if placement else {}
    cloud = stack.enter_context(LiveCloud(folder / "cloud", "--postgres", "--hosts=0", settings=settings))
    return Server(f"{cloud.url}/baremetal", cloud.admin.token)


def start_peer(stack):
    stack.callback(subprocess.run, [PEER, "down"], check=False)
    return Server(
        subprocess.run([PEER, "up"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip(), None
    )


def main():
    args = parse_arguments()
    with ExitStack() as stack:
        servers = [
            Server(args.url.geturl(), args.token) if args.url else start_cloudsite(stack, args.placement)
        ]
        if not args.alone:
            servers.append(
                Server(args.peer_url.geturl(), args.peer_token) if args.peer_url else start_peer(stack)
            )
        try:
            workloads.run(servers, args)
        except BenchError as error:
            return f"Stopped early: {error}"
    results = dict(zip(("server", "peer"), map(report.summarise, servers), strict=False))
    if "peer" in results:
        results["ratio"] = report.ratios(results["server"], results["peer"])
    if args.json:
        print(json.dumps(results, indent=2))
    else:
        report.print_table(results)
    floors = report.AT_LEAST_WITH_PLACEMENT if args.placement else report.AT_LEAST
    return "\n".join(report.problems(results, floors)) or 0


if __name__ == "__main__":
    sys.exit(main())
