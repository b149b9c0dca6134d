"""Compares the API's latency while 100 consoles are open with its latency while none is.

    .venv/bin/python -m benchmarks.consoles

It starts `up --postgres` and boots 50 simulated servers. Each gets a screen and a serial console, and each
console is typed into once a second. One client shows a server, again and again. Quiet and busy spells take
turns, so that other load on the machine falls on both. Exits 1 if a console stops answering, or if the median
with open consoles is over 1.2 times the quiet one.
"""

import argparse
import http.client
import itertools
import multiprocessing
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks import population
from benchmarks.arguments import positive
from tests.kit.consoles import Screen, Serial, live_url_for
from tests.kit.live import PATIENCE, LiveCloud

RATIO_ALLOWED = 1.2
KEY_SECONDS = 1.0


def type_into(urls: list[tuple[str, str]], parent) -> None:
    """Until the parent speaks. It is then told how long each key took to come back."""
    with ExitStack() as held:
        screens = [held.enter_context(Screen(url)) for url, _ in urls]
        ports = [held.enter_context(Serial(url)) for _, url in urls]
        for screen, port in zip(screens, ports, strict=True):
            screen.look()
            port.assert_echoes()
        parent.send("open")
        seconds, consoles, due = [], [*screens, *ports], time.monotonic()
        for console in itertools.cycle(consoles):
            due += KEY_SECONDS / len(consoles)
            if parent.poll(max(due - time.monotonic(), 0)):
                break
            began = time.monotonic()
            console.type("#")
            if isinstance(console, Screen):
                console.look(changes_only=True)
            else:
                console.read_until("#")
            seconds.append(time.monotonic() - began)
    parent.send(seconds)


@contextmanager
def consoles_open(urls: list[tuple[str, str]], echoes: list[float]):
    """They are in another process, so that they do not share the timed client's interpreter."""
    ours, theirs = multiprocessing.Pipe()
    typist = multiprocessing.Process(target=type_into, args=(urls, theirs), daemon=True)
    typist.start()
    theirs.close()
    ours.recv()
    yield
    ours.send("stop")
    echoes += ours.recv()
    typist.join()


def time_requests(cloud: LiveCloud, server: str, seconds: float) -> list[float]:
    headers = {"X-Auth-Token": cloud.member.token, "OpenStack-API-Version": "compute 2.96"}
    samples, ends_at = [], time.monotonic() + seconds
    with closing(http.client.HTTPConnection(urlsplit(cloud.url).netloc, timeout=PATIENCE)) as connection:
        while (began := time.monotonic()) < ends_at:
            connection.request("GET", f"/compute/v2.1/servers/{server}", headers=headers)
            response = connection.getresponse()
            body = response.read()
            samples.append(time.monotonic() - began)
            assert response.status == 200, body
    return samples


def report(label: str, seconds: list[float]) -> None:
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
    print(f"{label:<26}median {1000 * median:6.2f} ms  p99 {1000 * slow:6.1f} ms  of {len(seconds)}")


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--servers", type=positive, default=50, help="each has two consoles")
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--seconds", type=positive, default=4, help="the length of each spell")
    options = parser.parse_args()
    count, quiet, busy, echoes = 2 * options.servers, [], [], []
    limits = {f"CLOUDSITE_CONSOLES_PER_{each}": str(2 * count) for each in ("PROJECT", "PROXY")}
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--postgres", settings=limits) as cloud,
    ):
        member = cloud.member
        population.lift_quota(cloud, member, options.servers)
        servers = [member.boot(wait=False) for _ in range(options.servers)]
        for server in servers:
            member.wait_for_status(server, "ACTIVE")
        urls = [(live_url_for(member, each, "vnc"), live_url_for(member, each, "serial")) for each in servers]
        time_requests(cloud, servers[0], 1)
        try:
            for _ in range(options.rounds):
                quiet += time_requests(cloud, servers[0], options.seconds)
                with consoles_open(urls, echoes):
                    busy += time_requests(cloud, servers[0], options.seconds)
                    memory = psutil.Process(cloud.pid("consoles")).memory_full_info().pss
        except (EOFError, BrokenPipeError):
            return "A console stopped answering."
    report("API, quiet", quiet)
    report(f"API, {count} consoles open", busy)
    report("a key's echo", echoes)
    ratio = statistics.median(busy) / statistics.median(quiet)
    print(f"ratio {ratio:.2f} (at most {RATIO_ALLOWED}); the proxy used {memory / 2**20:.0f} MiB")
    return "Open consoles slowed the API too much." if ratio > RATIO_ALLOWED else None


if __name__ == "__main__":
    sys.exit(main())
