"""Times Cloudsite's Placement API beside OpenStack's, from outside.

    .venv/bin/python -m benchmarks.placement

It starts `up --postgres --hosts 0` and Placement 16 (benchmarks/peers/placement), unless --url names
a running server. Both are WIPED, so only loopback URLs are accepted. They get the same seeded data
through the API and take turns being timed. Figures are medians; a ratio above 1 means that Cloudsite
is faster. Answers must be equal as sets unless a limit cut them, in which case their sizes must be.
Exits 1 on a wrong answer, or on a ratio below its floor.
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from benchmarks.arguments import loopback_url, positive
from benchmarks.placement.client import Server, wipe
from benchmarks.placement.report import Row, table
from benchmarks.placement.workloads import Bench
from cloudsite.local.ports import free_port
from tests.kit.live import LiveCloud

PEER = Path(__file__).resolve().parents[1] / "peers" / "placement"
WORKLOADS = ["flat", "nested", "claims", "wide", "scale"]  # `wide` can leave the peer busy for minutes.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--url", type=loopback_url)
    add("--token")
    add("--peer-url", type=loopback_url)
    add("--peer-token")
    add("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    add("--nodes", type=positive, default=1000, help="flat hosts (%(default)s)")
    add("--trees", type=positive, default=200, help="nested hosts (%(default)s)")
    add("--claims", type=positive, default=200, help="claims per round (%(default)s)")
    add("--clients", type=positive, default=8, help="concurrent claimers (%(default)s)")
    add("--repeat", type=positive, default=9, help="timed runs per query (%(default)s)")
    add("--timeout", type=positive, default=65, help="seconds per request (%(default)s)")
    add("--settle", type=float, default=5, help="seconds to rest after loading (%(default)s)")
    add("--seed", type=int, default=1)
    add("--keep", action="store_true", help="leave the last workload's data in place")
    add("--json", action="store_true")
    args = parser.parse_args()
    if bool(args.url) != bool(args.token) or bool(args.peer_url) != bool(args.peer_token):
        parser.error("each URL needs its token")
    return args


def start_cloudsite(stack: ExitStack) -> tuple[SplitResult, str]:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    cloud = stack.enter_context(LiveCloud(folder / "cloud", "--postgres", "--hosts=0"))
    return urlsplit(f"{cloud.url}/placement"), cloud.admin.token


def start_peer(stack: ExitStack) -> tuple[SplitResult, str]:
    env = {**os.environ, "PORT": str(free_port())}
    stack.callback(subprocess.run, [PEER, "down"], env=env, check=False)
    printed = subprocess.run([PEER, "up"], env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    values = dict(line.split("=", 1) for line in printed.splitlines() if line.startswith("PLACEMENT_"))
    return urlsplit(values["PLACEMENT_URL"]), values["PLACEMENT_TOKEN"]


def main() -> int:
    args = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the servers then too.
    with ExitStack() as stack:
        target = (args.url, args.token) if args.url else start_cloudsite(stack)
        servers = [Server("target", *target, args.timeout)]
        if args.peer_url or not args.url:
            peer = (args.peer_url, args.peer_token) if args.peer_url else start_peer(stack)
            servers.append(Server("peer", *peer, args.timeout))
        return run(servers, args)


def run(servers: list[Server], args: argparse.Namespace) -> int:
    bench = Bench(servers, args)
    rows: list[Row] = []
    names = [server.name for server in servers]
    failure = None
    try:
        for name in (name for name in WORKLOADS if name in args.only):
            for row in getattr(bench, name)(random.Random(f"{args.seed}:{name}")):
                row.judge()
                rows.append(row)
                print(table([row], names).partition("\n")[2], file=sys.stderr)
        for server in servers if args.url and not args.keep else []:
            wipe(server)
    except (OSError, RuntimeError, http.client.HTTPException) as error:
        failure = f"stopped early: {error}"
    if args.json:
        keys = ("nodes", "trees", "claims", "clients", "repeat", "timeout", "seed")
        settings = {key: getattr(args, key) for key in keys}
        results = [asdict(row) | {"ratio": row.ratio()} for row in rows]
        print(json.dumps({"settings": settings, "rows": results, "failure": failure}, indent=2))
    else:
        print(table(rows, names), failure or "", sep="\n")
    return 1 if failure or any(row.problems for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
