"""What is asked of a Compute API, from outside. The targets take turns, and swap order every round."""

import http.client
import json
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

MICROVERSION = "2.69"


class BenchError(Exception):
    pass


def since(start):
    return time.perf_counter() - start


class Target:
    """One Compute API, the scenarios run against it, and their samples."""

    def __init__(self, url, token, image, flavor, options, networks="none"):
        self.networks = networks
        self.url, self.image, self.flavor, self.options = urlsplit(url.rstrip("/")), image, flavor, options
        self.headers = {
            "X-Auth-Token": token,
            "OpenStack-API-Version": f"compute {MICROVERSION}",
            "Accept": "application/json",
            "Content-Type": "application/json",
        }
        self.local = threading.local()
        self.samples = defaultdict(list)
        self.existing = []
        self.booted = set()

    def exchange(self, method, path, body):
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection(self.url.netloc, timeout=self.options.timeout)
        try:
            self.local.connection.request(method, self.url.path + path, body, self.headers)
            response = self.local.connection.getresponse()
            return response.status, response.read()
        except BaseException:
            self.hang_up()
            raise

    def hang_up(self):
        if hasattr(self.local, "connection"):
            self.local.connection.close()

    def call(self, method, path, body=None, expect=(200,), metric=None):
        """Return the status and decoded body. Decoding is not part of the sample."""
        payload = json.dumps(body).encode() if body else None
        start = time.perf_counter()
        try:
            status, raw = self.exchange(method, path, payload)
        except ConnectionError:  # an idle keep-alive connection was dropped
            if method == "POST":
                raise
            start = time.perf_counter()
            status, raw = self.exchange(method, path, payload)
        self.record(metric, since(start) * 1000)
        if status not in expect:
            raise BenchError(f"{method} {self.url.geturl()}{path}: {status} {raw[:200]!r}")
        return status, json.loads(raw) if raw and status < 300 else None

    def record(self, metric, value):
        if metric:
            self.samples[metric].append(value)

    def wait(self, server, wanted, start, timed):
        """Poll at a share of the time elapsed, so polling costs slow and fast servers alike."""
        floor, share = (0.005, 0.05) if timed else (0.02, 0.25)
        while since(start) < self.options.timeout:
            status, body = self.call("GET", f"/servers/{server}", expect=(200, 404))
            state = body["server"]["status"] if status == 200 else "DELETED"
            if state == wanted:
                return
            if wanted == "ACTIVE" and state != "BUILD":
                raise BenchError(f"server {server} went to {state}")
            time.sleep(max(floor, since(start) * share))
        raise BenchError(f"server {server} did not become {wanted}")

    def boot(self, timed=False):
        spec = {"name": "bench", "imageRef": self.image, "flavorRef": self.flavor, "networks": self.networks}
        start = time.perf_counter()
        _, body = self.call("POST", "/servers", {"server": spec}, (202,), timed and "create")
        server = body["server"]["id"]
        self.booted.add(server)
        self.wait(server, "ACTIVE", start, timed)
        self.record(timed and "boot", since(start) * 1000)
        return server

    def delete(self, server, timed=False):
        start = time.perf_counter()
        self.call("DELETE", f"/servers/{server}", expect=(204, 404), metric=timed and "delete")
        self.wait(server, "DELETED", start, timed)
        self.record(timed and "gone", since(start) * 1000)
        self.booted.discard(server)

    def in_parallel(self, function, items):
        with ThreadPoolExecutor(self.options.concurrency) as pool:
            return list(pool.map(function, items))

    def clean_up(self):
        self.in_parallel(self.delete, list(self.booted))

    def page(self, path, metric=None):
        servers = self.call("GET", f"{path}?limit={self.options.rows}", metric=metric)[1]["servers"]
        if metric and len(servers) != self.options.rows:
            raise BenchError(f"{path} returned {len(servers)} rows, not {self.options.rows}")
        return servers

    def prepare(self):
        servers = self.page("/servers/detail")
        self.existing = [server["id"] for server in servers]
        self.in_parallel(lambda _: self.boot(), range(self.options.concurrency))  # warm every worker
        self.clean_up()

    def run_lists(self):
        self.page("/servers/detail", "list_detail")
        self.page("/servers", "list")

    def run_show(self):
        for server in self.existing[:: max(1, len(self.existing) // 20)]:
            self.call("GET", f"/servers/{server}", metric="show")

    def run_show_rate(self):
        def client(index):
            done = 0
            while since(start) < self.options.seconds:
                server = self.existing[(index + done * self.options.concurrency) % len(self.existing)]
                self.call("GET", f"/servers/{server}")
                done += 1
            return done

        start = time.perf_counter()
        total = sum(self.in_parallel(client, range(self.options.concurrency)))
        self.record("show_rate", total / since(start))

    def run_lifecycle(self):
        for _ in range(3):
            self.delete(self.boot(timed=True), timed=True)

    def run_boot_rate(self):
        start = time.perf_counter()
        self.in_parallel(lambda _: self.boot(), range(self.options.boots))
        self.record("boot_rate", self.options.boots / since(start))
        self.clean_up()


SCENARIOS = [
    Target.run_lists,
    Target.run_show,
    Target.run_show_rate,
    Target.run_lifecycle,
    Target.run_boot_rate,
]


def measure(targets, rounds):
    try:
        for target in targets:
            target.prepare()
        for scenario in SCENARIOS:
            for turn in range(rounds):
                for target in targets[:: -1 if turn % 2 else 1]:
                    target.hang_up()  # it may have timed out during the other target's turn
                    scenario(target)
    finally:
        for target in targets:
            target.clean_up()
