"""The table of results, and the ratios that it must show."""

import math
import statistics

# Key, label, and whether a larger value is better.
METRICS = [
    ("enrol_per_s", "enrol to available (nodes/s)", True),
    ("latency_p50_ms", "create to active, p50 (ms)", False),
    ("latency_p95_ms", "create to active, p95 (ms)", False),
    ("active_per_s", "concurrent allocations (active/s)", True),
    ("race_s", "scarcity race settled (s)", False),
    ("detail_ms", "GET /v1/nodes/detail (ms)", False),
]


AT_LEAST = {"latency_p50_ms": 10, "active_per_s": 15, "detail_ms": 15}
"""How many times better than the peer these must be. The others must be no worse."""
AT_LEAST_WITH_PLACEMENT = {"latency_p50_ms": 3, "active_per_s": 5, "detail_ms": 5}


def summarise(server):
    samples = server.samples
    latency = sorted(samples["latency"])
    enrolled, enrol_seconds = (sum(batch[i] for batch in samples["enrol"]) for i in (0, 1))
    return {
        "url": server.url,
        "enrol_per_s": enrolled / enrol_seconds if enrolled else None,
        "latency_p50_ms": statistics.median(latency) if latency else None,
        "latency_p95_ms": latency[math.ceil(0.95 * len(latency)) - 1] if latency else None,
        "active_per_s": statistics.median(samples["throughput"]),
        "race_s": statistics.median(race["seconds"] for race in samples["race"]),
        "detail_ms": statistics.median(samples["detail"]),
        "detail_bytes": samples["detail_bytes"][-1],
        "races": samples["race"],
        "failed_allocations": samples["failed"],
        "retried_requests": len(samples["retries"]),
    }


def ratios(server, peer):
    return {
        key: server[key] / peer[key] if larger_is_better else peer[key] / server[key]
        for key, _, larger_is_better in METRICS
        if server[key] and peer[key]
    }


def print_table(report):
    columns = [name for name in ("server", "peer", "ratio") if name in report]
    print(" " * 36 + "".join(f"{name:>12}" for name in columns))
    for key, label, _ in METRICS:
        values = (report[name].get(key) for name in columns)
        print(f"{label:36}" + "".join(f"{'-':>12}" if v is None else f"{v:12.2f}" for v in values))
    for name in columns[:2]:
        result = report[name]
        print(
            f"\n{name} {result['url']}: {len(result['failed_allocations'])} failed allocations, "
            f"{result['retried_requests']} retried requests, {result['detail_bytes']} byte listing"
        )
        for race in result["races"]:
            print(
                "  race: {active} active on {distinct_nodes} nodes, {error} error:".format(**race),
                "correct" if race["correct"] else "WRONG",
            )


def problems(report, floors):
    result = report["server"]
    found = [f"An allocation failed: {error}" for error in result["failed_allocations"]]
    found += ["A race went wrong." for race in result["races"] if not race["correct"]]
    for key, ratio in report.get("ratio", {}).items():
        if ratio < (floor := floors.get(key, 1)):
            found.append(f"The ratio for {key} is below {floor}.")
    return found
