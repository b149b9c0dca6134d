"""Times one project's list and boot while a member of another does everything that could hurt it, at once.

    .venv/bin/python -m benchmarks.noisy_neighbour

It starts `up --postgres`. Quiet and noisy spells take turns, so that other load on the machine falls on both.
Exits 1 if the quiet project's median list or boot takes over twice as long in the noisy spells, if one of its
requests or a health check fails, if the noisy member gets an answer that it should not, or if the API's
memory goes on growing.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import population
from benchmarks.arguments import parser_of
from benchmarks.compute.workloads import Target
from benchmarks.noise import BIG_LIST, Noise
from benchmarks.placement.client import parallel
from tests.kit.live import LiveCloud

RATIO_ALLOWED = 2.0
GROWTH_ALLOWED = 1.25
OWN_SERVERS = 20
SETTLE_SECONDS = 2.0
PAUSE_SECONDS = 0.05
SETTINGS = {"CLOUDSITE_RECLAIM_INSTANCE_INTERVAL": "3600"}


def parse_arguments():
    numbers = [
        ("servers", 1000, "servers of the noisy project"),
        ("lists", 480, "lists of them over which the API's memory is watched"),
        ("slow", 48, "slow connections of each kind"),
        ("rounds", 3, "pairs of a quiet and a noisy spell"),
        ("seconds", 20, "length of a spell"),
        ("timeout", 60, "seconds allowed for a request or a boot"),
    ]
    parser = parser_of(__doc__, numbers)
    return parser.parse_args()


def spell(cloud, target, name, seconds):
    """As a person or a script would: one request at a time, with short pauses."""
    ends_at = time.monotonic() + seconds
    while time.monotonic() < ends_at:
        for _ in range(5):
            target.call("GET", "/servers/detail", metric=f"{name} list")
            time.sleep(PAUSE_SECONDS)
        began = time.perf_counter()
        server = target.boot()
        target.record(f"{name} boot", (time.perf_counter() - began) * 1000)
        target.call("POST", f"/servers/{server}/action", {"forceDelete": None}, expect=(202,))
        target.wait(server, "DELETED", time.perf_counter(), timed=False)
        cloud.admin.get("/healthz", expect=200)


def api_mib(cloud):
    return sum(each.memory_full_info().pss for each in psutil.Process(cloud.pid("api")).children()) / 2**20


def report(samples, noise, memory):
    """Prints the figures, and returns the promises that were broken."""
    broken = list(noise.surprises())
    for name, answers in noise.answers.items():
        print(f"{name:<20}{', '.join(f'{count} x {answer}' for answer, count in answers.most_common())}")
    for workload in ("list", "boot"):
        quiet, noisy = (samples[f"{name} {workload}"] for name in ("quiet", "noisy"))
        before, during = statistics.median(quiet), statistics.median(noisy)
        ratio = during / before
        print(
            f"{workload}: median {before:.1f} ms quiet, {during:.1f} ms noisy,"
            f" ratio {ratio:.2f}; slowest {max(quiet):.0f} ms and {max(noisy):.0f} ms"
        )
        if ratio > RATIO_ALLOWED:
            broken.append(f"The {workload} was slowed too much.")
    first, last = memory
    print(f"API memory: {first:.0f} MiB after a fifth of the large lists, {last:.0f} MiB after all")
    if last > GROWTH_ALLOWED * first:
        broken.append("The API's memory grew.")
    return broken


def main():
    options = parse_arguments()
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(
            Path(directory) / "cloud", "--postgres", "--hosts=4", settings=SETTINGS, start_seconds=900
        ) as cloud,
    ):
        population.lift_quota(cloud, cloud.member, options.servers)
        population.add_servers(cloud, cloud.member, options.servers)
        memory = []
        for lists in (options.lists // 5, options.lists - options.lists // 5):
            parallel(lambda _: cloud.member.get(BIG_LIST, expect=200).close(), range(lists))
            memory.append(api_mib(cloud))
        quiet = cloud.new_project()
        population.lift_quota(cloud, quiet, OWN_SERVERS)
        boot = quiet.server_request()["server"]
        networks = population.add_network(quiet)
        target = Target(
            f"{cloud.url}/compute/v2.1", quiet.token, boot["imageRef"], boot["flavorRef"], options, networks
        )
        noise = Noise(cloud, cloud.member, options.slow)
        for _ in range(OWN_SERVERS):
            target.boot()
        for _ in range(options.rounds):
            spell(cloud, target, "settling", SETTLE_SECONDS)
            spell(cloud, target, "quiet", options.seconds)
            with noise.going():
                spell(cloud, target, "settling", SETTLE_SECONDS)
                spell(cloud, target, "noisy", options.seconds)
    return "\n".join(report(target.samples, noise, memory)) or None


if __name__ == "__main__":
    sys.exit(main())
