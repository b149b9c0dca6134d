"""Times every page of the console, and counts its queries, in a small cloud and in a large one.

    .venv/bin/python -m benchmarks.console

Each cloud is a real `up --postgres`. A browser asks for a page's frame and then for its panels together,
so a page's time is its frame's plus its slowest panel's, each a median over HTTP. The same requests are
then served once in this process, to count their queries and Python's CPU time, which other load on the
machine hardly changes. Exits 1 if a page takes over 200 ms, or makes more queries in the large cloud.
"""

import argparse
import html
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import django
import requests

from benchmarks import population
from benchmarks.arguments import positive
from tests.kit.live import LiveCloud

SLOWEST_ALLOWED = 0.2
SMALL = (20, 200)
"""Hosts and servers: enough for a full first page from each cell."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    queries: int


def survey(hosts: int, servers: int, repeats: int) -> dict[str, Cost]:
    """Django serves one cloud for a process's life, so each survey needs a process of its own."""
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--postgres", "--hosts=1") as cloud,
        requests.Session() as browser,
    ):
        admin = cloud.admin
        population.add_hosts(cloud, hosts // 2 - 1)
        population.lift_quota(cloud, admin, servers)
        population.add_servers(cloud, admin, servers, population.add_network(admin))
        browser.trust_env = False
        browser.cookies.update(_login(cloud))
        serve_here = _in_this_process(cloud)

        def fetch(path: str) -> requests.Response:
            response = browser.get(cloud.url + path, allow_redirects=False)
            if response.status_code != 200:
                raise RuntimeError(f"{path} answered {response.status_code}.")
            return response

        def median(path: str) -> float:
            fetch(path), fetch(path)  # For each API process's caches.
            return statistics.median(fetch(path).elapsed.total_seconds() for _ in range(repeats))

        costs = {}
        for name, path in _pages(cloud).items():
            panels = map(html.unescape, re.findall('hx-get="([^"]+)"', fetch(path).text))
            asked = [f"{each}{'&' if '?' in each else '?'}{path.partition('?')[2]}" for each in panels]
            seconds = median(path) + max(map(median, asked), default=0)
            serve_here([path, *asked])
            costs[name] = Cost(seconds, *serve_here([path, *asked]))
        return costs


def _pages(cloud: LiveCloud) -> dict[str, str]:
    from cloudsite.console import screens  # Django has been set up by now.

    ((server,),) = cloud.sql("control", "SELECT min(uuid::text) FROM compute_instancemapping")
    ((host, provider),) = cloud.sql("control", "SELECT name, uuid FROM compute_hostmapping LIMIT 1")
    ((network,),) = cloud.sql("control", f"SELECT network_id FROM network_port WHERE device_id = '{server}'")
    listed = {title: f"/{route}" for route, title in screens.TITLES.items()}
    return listed | {
        "Servers by name": "/servers?sort=name",
        "Servers, filtered": "/servers?q=seed&status=ACTIVE",
        "Servers, page 4": "/servers?page=4",
        "One network": f"/networks/{network}",
        "Can this reach that?": f"/topology?from={server}&to=internet&port=443",
        "Search by short id": f"/search?for={server[:8]}",
        "One server": f"/servers/{server}",
        "One host": f"/hosts/{host}",
        "One provider": f"/providers/{provider}",
        "One project": f"/projects/{cloud.admin.project_id}",
        "Would this fit?": "/providers?flavor=4",
        "Search by name": "/search?for=copy1",
        "Search by address": f"/search?for={population.FIRST_ADDRESS + 100}",
    }


def _login(cloud: LiveCloud) -> dict[str, str]:
    os.environ |= {"CLOUDSITE_DIR": str(cloud.folder.path), "DJANGO_SETTINGS_MODULE": "cloudsite.settings"}
    django.setup()
    from cloudsite.identity.authentication import BROWSER_COOKIE

    return {BROWSER_COOKIE: cloud.admin.token}


def _in_this_process(cloud: LiveCloud) -> Callable[[list[str]], tuple[float, int]]:
    from django.test import Client

    from cloudsite.core.fleet import members
    from tests.kit.cloud import Cloud

    client = Client(headers={"Host": "localhost"})
    client.cookies.load(_login(cloud))

    def serve(paths: list[str]) -> tuple[float, int]:
        members.refresh()
        with Cloud(cloud.folder.path).queries() as statements:
            began = time.process_time()
            for path in paths:
                client.get(path)
            return time.process_time() - began, len(statements)

    return serve


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--hosts", type=positive, default=1000)
    parser.add_argument("--servers", type=positive, default=10_000)
    parser.add_argument("--repeats", type=positive, default=5)
    options = parser.parse_args()
    if options.hosts < SMALL[0] or options.servers < SMALL[1]:
        parser.error(f"The large cloud needs at least {SMALL[0]} hosts and {SMALL[1]} servers.")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        small = pool.submit(survey, *SMALL, 1).result()
        large = pool.submit(survey, options.hosts, options.servers, options.repeats).result()
    print(f"{options.hosts} hosts, {options.servers} servers, load average {os.getloadavg()[0]:.1f}")
    print(f"{'page':<22}{'ms':>7}{'CPU ms':>8}  queries, small and large")
    broken = []
    for name, cost in large.items():
        times = f"{cost.seconds * 1000:7.0f}{cost.cpu_seconds * 1000:8.0f}"
        print(f"{name:<22}{times}{small[name].queries:5}{cost.queries:5}")
        if cost.seconds > SLOWEST_ALLOWED:
            broken.append(f"{name} took too long.")
        if cost.queries > small[name].queries:
            broken.append(f"{name} makes more queries in a larger cloud.")
    sys.exit("\n".join(broken) or None)


if __name__ == "__main__":
    main()
