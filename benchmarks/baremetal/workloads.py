"""Enrolment, allocation latency and throughput, a race for scarce nodes, and the detailed listing."""

import json
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.baremetal.client import PREFIX, BenchError

CLASSES = [PREFIX + size for size in ("small", "medium", "large", "huge")]
SCARCE_CLASS = PREFIX + "scarce"
COMMON_TRAIT, HALF_TRAIT = "CUSTOM_BENCH_RAID", "CUSTOM_BENCH_GPU"
RACE_NODES, RACE_REQUESTS = 20, 100
ENROL_BATCH = 100


def parallel(function, items, workers):
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


def timed(function, *args):
    started = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - started, result


def fleet(size):
    """Nodes are spread evenly over the classes; half of each has HALF_TRAIT."""
    for n in range(size):
        row, column = divmod(n, len(CLASSES))
        yield f"{PREFIX}{n}", CLASSES[column], [COMMON_TRAIT] + [HALF_TRAIT] * (row % 2 == 0)
    for n in range(RACE_NODES):
        yield f"{SCARCE_CLASS}-{n}", SCARCE_CLASS, [COMMON_TRAIT, HALF_TRAIT]


def enrol(server, name, resource_class, traits):
    node = server.call(
        "POST",
        "/nodes",
        {
            "name": name,
            "driver": "fake-hardware",
            "resource_class": resource_class,
            "properties": {"cpus": 32, "memory_mb": 131072, "local_gb": 960, "cpu_arch": "x86_64"},
        },
    )
    path = "/nodes/" + node["uuid"]
    server.call("PUT", path + "/traits", {"traits": traits})
    for kind, target, state in (
        ("provision", "manage", "manageable"),
        ("power", "power off", "power off"),
        ("provision", "provide", "available"),
    ):
        field = kind + "_state"
        server.call("PUT", f"{path}/states/{kind}", {"target": target})
        server.wait(
            f"{path}?fields={field},reservation",
            lambda node, field=field, state=state: node[field] == state and not node["reservation"],
        )


def allocate(server, resource_class, slack=1.0):
    def settled(allocation):
        return allocation["state"] != "allocating"

    allocation = server.call(
        "POST",
        "/allocations",
        {
            "name": PREFIX + uuid.uuid4().hex,
            "resource_class": resource_class,
            "traits": [COMMON_TRAIT, HALF_TRAIT],
        },
    )
    if settled(allocation):
        return allocation
    return server.wait("/allocations/" + allocation["uuid"], settled, slack)


def delete_all(server, kind):
    items = server.own(kind)
    parallel(lambda item: server.call("DELETE", f"/{kind}/{item['uuid']}"), items, 4)


def measure_enrolment(server, batch, args):
    if batch:
        seconds, _ = timed(parallel, lambda node: enrol(server, *node), batch, args.concurrency)
        server.samples["enrol"].append((len(batch), seconds))


def measure_latency(server, args):
    for n in range(args.samples):
        seconds, allocation = timed(allocate, server, CLASSES[n % len(CLASSES)], 0.1)
        if allocation["state"] == "active":
            server.samples["latency"].append(seconds * 1000)
        else:
            server.samples["failed"].append(allocation["last_error"])
        server.call("DELETE", "/allocations/" + allocation["uuid"])


def measure_throughput(server, args):
    classes = [CLASSES[n % len(CLASSES)] for n in range(args.allocations)]
    seconds, results = timed(parallel, lambda name: allocate(server, name), classes, args.concurrency)
    failed = [result["last_error"] for result in results if result["state"] != "active"]
    server.samples["failed"] += failed
    server.samples["throughput"].append((len(results) - len(failed)) / seconds)
    delete_all(server, "allocations")


def measure_race(server, args):
    requests = [SCARCE_CLASS] * RACE_REQUESTS
    seconds, results = timed(parallel, lambda name: allocate(server, name), requests, args.race_concurrency)
    states = Counter(result["state"] for result in results)
    winners = {result["node_uuid"]: result["uuid"] for result in results if result["state"] == "active"}
    nodes = server.own("nodes", "instance_uuid")
    held = {node["uuid"]: node["instance_uuid"] for node in nodes if node["instance_uuid"]}
    outcome = states["active"], len(winners), states["error"]
    server.samples["race"].append(
        {
            **dict(zip(("active", "distinct_nodes", "error"), outcome, strict=True)),
            "seconds": seconds,
            "correct": outcome == (RACE_NODES, RACE_NODES, RACE_REQUESTS - RACE_NODES) and held == winners,
        }
    )
    delete_all(server, "allocations")


def measure_detail(server, args):
    limit = min(args.nodes, 1000)
    for _ in range(3):
        seconds, data = timed(server.raw, "GET", f"/nodes/detail?limit={limit}")
        if (count := len(json.loads(data)["nodes"])) != limit:
            raise BenchError(f"{server.url}: asked for {limit} nodes, got {count}")
        server.samples["detail"].append(seconds * 1000)
        server.samples["detail_bytes"].append(len(data))


def run(servers, args):
    def in_turn(turn):
        return servers[::-1] if turn % 2 else servers

    missing = {}
    for server in servers:
        delete_all(server, "allocations")
        existing = {node["name"] for node in server.own("nodes")}
        missing[server] = [node for node in fleet(args.nodes) if node[0] not in existing]
    for turn, start in enumerate(range(0, max(map(len, missing.values())), ENROL_BATCH)):
        print(f"enrolling from node {start}", file=sys.stderr)
        for server in in_turn(turn):
            measure_enrolment(server, missing[server][start : start + ENROL_BATCH], args)

    for server in servers:  # Warm up.
        parallel(lambda name, server=server: allocate(server, name), CLASSES, len(CLASSES))
        delete_all(server, "allocations")
    for turn in range(args.rounds):
        print(f"round {turn + 1} of {args.rounds}", file=sys.stderr)
        for measure in (measure_latency, measure_throughput, measure_race, measure_detail):
            for server in in_turn(turn):
                measure(server, args)

    if not args.keep:
        for server in servers:
            delete_all(server, "nodes")
