"""Steady reads and writes that remember every acknowledged write. No request is ever sent twice."""

import itertools
import random
import statistics
import threading
import time
import uuid
from collections import defaultdict

from tests.kit.waiting import eventually

PORTS = "/network/v2.0/ports"
SERVERS = "/compute/v2.1/servers"
PAUSE = 0.03
HOSTS = ("cell1-host1", "cell1-host2", "")


class Load:
    def __init__(self, cloud):
        self.admin, self.member = cloud.admin, cloud.new_project()
        self.latencies = defaultdict(list)
        self.failures = []
        self.servers, self.ports, self.claims = {}, {}, {}
        """What must be found: whether each server is alive, each port's host, each claim's size."""
        self._stage = None
        self._rounds = dict.fromkeys(("boot", "browse", "plug", "claim"), 0)
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(job,), daemon=True) for job in self._rounds
        ]
        self._prepare()

    def _prepare(self):
        quota = {"quota_set": {"instances": -1, "cores": -1, "ram": -1}}
        self.admin.put(f"/compute/v2.1/os-quota-sets/{self.member.project_id}", json=quota, expect=200)
        self._boot_body = self.member.server_request()
        self._network = self.admin.get("/network/v2.0/networks?name=private").json()["networks"][0]["id"]
        self._provider = str(uuid.uuid4())
        providers = "/placement/resource_providers"
        self.admin.post(providers, json={"name": "load", "uuid": self._provider}, expect=201)
        stock = {"resource_provider_generation": 0, "inventories": {"VGPU": {"total": 1_000_000}}}
        self.admin.put(f"{providers}/{self._provider}/inventories", json=stock, expect=200)

    def stage(self, name):
        """Count what follows under this name, starting the load if need be."""
        if self._stage is None:
            self._stage = name
            for thread in self._threads:
                thread.start()
        else:
            self._let_every_job_run()
            self._stage = name
        print(f"  {name}", flush=True)

    def stop(self):
        self._let_every_job_run()
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _let_every_job_run(self):
        before = dict(self._rounds)
        eventually(lambda: all(self._rounds[job] > before[job] + 4 for job in before), "the load to go round")

    def _repeat(self, job):
        chance = random.Random(job)
        while not self._stopping.wait(PAUSE):
            try:
                getattr(self, f"_{job}")(chance)
            except Exception as error:
                self.failures.append(f"{self._stage}: {job}: {error!r}")
            self._rounds[job] += 1

    def _send(self, client, method, path, expect, **options):
        started = time.perf_counter()
        try:
            response = client.request(method, path, expect=expect, **options)
        finally:
            self.latencies[self._stage].append(time.perf_counter() - started)
        return response.json() if response.content else None

    def _boot(self, chance):
        created = self._send(self.member, "POST", SERVERS, 202, json=self._boot_body, version="2.74")
        server = created["server"]["id"]
        self.servers[server] = True

        def status():
            found = self._send(self.member, "GET", f"{SERVERS}/{server}", 200)["server"]["status"]
            return found != "BUILD" and found

        assert (ended := eventually(status, f"{server} to boot")) == "ACTIVE", f"{server} is {ended}"
        alive = [each for each, lives in self.servers.items() if lives]
        if len(alive) > 20 or chance.random() < 0.3:
            doomed = chance.choice(alive)
            self._send(self.member, "DELETE", f"{SERVERS}/{doomed}", 204)
            self.servers[doomed] = False

    def _browse(self, chance):
        listed = self._send(self.member, "GET", f"{SERVERS}/detail", 200, version="2.74")["servers"]
        assert not (odd := {s["status"] for s in listed} - {"BUILD", "ACTIVE", "DELETED"}), odd
        self._send(self.member, "GET", PORTS, 200)
        self._send(self.member, "GET", "/compute/v2.1/limits", 200)

    def _plug(self, chance):
        """Consecutive requests go to different nodes, so each release reads what the other wrote."""
        binding = {"binding:host_id": chance.choice(HOSTS)}
        live = [port for port, host in self.ports.items() if host is not None]
        if len(live) > 30:
            doomed = live.pop(chance.randrange(len(live)))
            self._send(self.admin, "DELETE", f"{PORTS}/{doomed}", 204)
            self.ports[doomed] = None
        if live and chance.random() < 0.5:
            port = chance.choice(live)
            self._send(self.admin, "PUT", f"{PORTS}/{port}", 200, json={"port": binding})
        else:
            body = {"port": {"network_id": self._network, **binding}}
            port = self._send(self.admin, "POST", PORTS, 201, json=body)["port"]["id"]
        self.ports[port] = binding["binding:host_id"]
        for each in (port, *chance.sample(live, min(len(live), 2))):
            found = self._send(self.admin, "GET", f"{PORTS}/{each}", 200)["port"]["binding:host_id"]
            assert found == self.ports[each], f"port {each} is on {found!r}, not {self.ports[each]!r}"

    def _claim(self, chance):
        consumer = chance.choice([*itertools.islice(self.claims, 30), *[str(uuid.uuid4())] * 10])
        path, options = f"/placement/allocations/{consumer}", {"version": "1.28"}
        held = self._send(self.admin, "GET", path, 200, **options)
        assert self._size(held) == self.claims.get(consumer, 0), f"{consumer} holds {held}"
        size = chance.randrange(1, 9)
        body = {
            "allocations": {self._provider: {"resources": {"VGPU": size}}},
            "consumer_generation": held.get("consumer_generation"),
            "project_id": "load",
            "user_id": "load",
        }
        self._send(self.admin, "PUT", path, 204, json=body, **options)
        self.claims[consumer] = size

    def _size(self, held):
        return held["allocations"].get(self._provider, {}).get("resources", {}).get("VGPU", 0)

    def check_every_write(self):
        def listed():
            servers = self.member.get(f"{SERVERS}/detail", expect=200).json()["servers"]
            return {server["id"]: server["status"] for server in servers}

        alive = {server: "ACTIVE" for server, lives in self.servers.items() if lives}
        eventually(lambda: listed() == alive, "exactly the servers that were booted and not deleted")
        limits = self.member.get("/compute/v2.1/limits", expect=200).json()["limits"]["absolute"]
        assert limits["totalInstancesUsed"] == len(alive)
        every_port = self.admin.get(PORTS, expect=200).json()["ports"]
        hosts = {port["id"]: port["binding:host_id"] for port in every_port}
        assert {port: hosts.get(port) for port in self.ports} == self.ports
        plugged = {port["device_id"]: port["binding:host_id"] for port in every_port}
        for server in alive:
            shown = self.admin.get(f"{SERVERS}/{server}", expect=200).json()["server"]
            assert plugged[server] == shown["OS-EXT-SRV-ATTR:host"]
        path = f"/placement/resource_providers/{self._provider}/allocations"
        held = self.admin.get(path, expect=200).json()["allocations"]
        assert {consumer: share["resources"]["VGPU"] for consumer, share in held.items()} == self.claims
        print(
            f"  Every acknowledged write is present: {len(self.servers)} servers, {len(self.ports)} ports, "
            f"{len(self.claims)} consumers."
        )

    def report(self):
        print(f"\n  {'Stage':<44}{'requests':>9}{'failed':>8}{'p50 ms':>8}{'p99 ms':>8}{'max ms':>8}")
        everything = list(itertools.chain(*self.latencies.values()))
        for stage, seconds in (*self.latencies.items(), ("all", everything)):
            failed = sum(stage == "all" or failure.startswith(f"{stage}: ") for failure in self.failures)
            cuts = statistics.quantiles(seconds, n=100, method="inclusive")
            times = "".join(f"{1000 * each:>8.0f}" for each in (cuts[49], cuts[98], max(seconds)))
            print(f"  {stage:<44}{len(seconds):>9}{failed:>8}{times}")
        assert not self.failures, "\n".join(self.failures[:20])
