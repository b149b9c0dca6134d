"""All that one member could do to hurt other projects, each on threads of its own."""

import contextlib
import json
import multiprocessing
import os
import select
import threading
from collections import Counter, defaultdict
from urllib.parse import quote

from tests.kit.slow_clients import BYTES, answer, head, new_image, stalled

BIG_LIST = "/compute/v2.1/servers/detail"
LISTERS = 4
LOG_READERS = 16
PAUSE_SECONDS = 0.01
_COSTLY_PATTERN = quote("((^|$)*a*){50}b")
_CHUNKED = "Transfer-Encoding: chunked"
_HUGE_BULK = json.dumps({"networks": [{}] * 200_000}).encode()


class Noise:
    """`with noise.going():` makes it. It can be entered again, and what the member has made by then stays."""

    def __init__(self, cloud, member, slow):
        self.cloud, self.member, self.slow = cloud, member, slow
        self.answers = defaultdict(Counter)
        self.loops = {
            # What is done again and again: by how many threads, and the answers that it may get.
            self.costly_pattern: (1, {200, 400}),
            self.create_image: (1, {201, 413}),
            self.endless_upload: (1, {413, "cut off"}),
            self.waiting_batch: (1, {201, 403}),
            self.greedy_port: (1, {201, 409}),
            self.huge_bulk: (1, {400}),
            self.boot_and_delete: (1, {204, 403}),
            self.large_list: (LISTERS, {200}),
            self.hung_console_log: (LOG_READERS, {503}),
        }
        admin = cloud.admin
        limits = {"limits": {"image_size_total": 256}}
        admin.put(f"/cloudsite/v1/quotas/image/{member.project_id}", json=limits, expect=204)
        self.download = new_image(member, bytes(16 * 2**20))
        self.endless, *self.uploads = (new_image(member) for _ in range(1 + slow))
        self.order = member.server_request(networks="none")
        self.hung_server = member.boot(networks="none")
        shown = admin.get(f"/compute/v2.1/servers/{self.hung_server}", expect=200).json()["server"]
        self.hung_host = shown["OS-EXT-SRV-ATTR:host"]
        network = {"network": {"name": "shared", "shared": True}}
        self.network = admin.post("/network/v2.0/networks", json=network, expect=201).json()["network"]["id"]
        subnet = {"subnet": {"network_id": self.network, "ip_version": 4, "cidr": "192.0.2.0/24"}}
        self.subnet = admin.post("/network/v2.0/subnets", json=subnet, expect=201).json()["subnet"]["id"]

    @contextlib.contextmanager
    def going(self):
        """In a process of its own at low priority: a real neighbour's client is on another machine."""
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=self._run, args=[theirs], daemon=True)
        child.start()
        theirs.close()
        ours.recv()
        yield
        ours.send("stop")
        self.answers = ours.recv()
        child.join()

    def _run(self, parent):
        os.nice(19)
        self._begin()
        parent.send("begun")
        parent.recv()
        self._end()
        parent.send(self.answers)

    def _begin(self):
        self._stopping = threading.Event()
        self._hang(
            "INSERT INTO compute_simulatedfault (host, call, effect) VALUES (%s, 'console_log', 'hang')"
        )
        self._stalled = [stalled(self.cloud.url, sent) for sent in self._beginnings()]
        token = self.member.token
        readers = [
            stalled(self.cloud.url, head("GET", path, token))
            for path in (self.download, BIG_LIST) * self.slow
        ]
        for reader in readers:  # Or the member's other requests would only queue behind these.
            reader.recv(1)
        self._stalled += readers
        self._threads = [
            threading.Thread(target=self._repeat, args=[action], daemon=True)
            for action, (count, _) in self.loops.items()
            for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def _end(self):
        self._stopping.set()
        for connection in self._stalled:
            connection.close()
        for thread in self._threads:
            thread.join()
        self._hang("DELETE FROM compute_simulatedfault WHERE host = %s")

    def surprises(self):
        for action, (_, allowed) in self.loops.items():
            answers = self.answers[action.__name__]
            if not answers or answers.keys() - allowed:
                yield f"{action.__name__} got {dict(answers)}."

    def costly_pattern(self):
        return self.member.get(f"/compute/v2.1/servers?name={_COSTLY_PATTERN}").status_code

    def create_image(self):
        return self.member.post("/image/v2/images", json={"name": "one more"}).status_code

    def endless_upload(self):
        sent = head("PUT", self.endless, self.member.token, more=[f"Content-Type: {BYTES}", _CHUNKED])
        chunk = b"100000\r\n" + bytes(2**20) + b"\r\n"
        with stalled(self.cloud.url, sent) as connection:
            with contextlib.suppress(ConnectionError):
                while not select.select([connection], [], [], 0)[0]:
                    connection.sendall(chunk)
                return answer(connection)[0]
            return "cut off"

    def waiting_batch(self):
        batch = {"resource_class": "scarce", "count": 2, "wait_seconds": 600}
        return self.member.post("/cloudsite/v1/baremetal/batches", json=batch).status_code

    def greedy_port(self):
        port = {"network_id": self.network, "fixed_ips": [{"subnet_id": self.subnet}] * 16}
        return self.member.post("/network/v2.0/ports", json={"port": port}).status_code

    def huge_bulk(self):
        headers = {"Content-Type": "application/json"}
        return self.member.post("/network/v2.0/networks", data=_HUGE_BULK, headers=headers).status_code

    def boot_and_delete(self):
        booted = self.member.post("/compute/v2.1/servers", json=self.order, version="2.74")
        if booted.status_code != 202:
            return booted.status_code
        server = booted.json()["server"]["id"]
        self.member.wait_for_status(server, "ACTIVE")
        return self.member.delete(f"/compute/v2.1/servers/{server}").status_code

    def large_list(self):
        return self.member.get(BIG_LIST).status_code

    def hung_console_log(self):
        path = f"/compute/v2.1/servers/{self.hung_server}/action"
        return self.member.post(path, json={"os-getConsoleOutput": {}}).status_code

    def _beginnings(self):
        token = self.member.token
        for upload in self.uploads:
            yield head("PUT", upload, token, 2**20, BYTES) + bytes(1024)
            yield head("GET", BIG_LIST, token)[:-2]
            yield head("POST", "/network/v2.0/networks", token, 1000) + b"{"

    def _hang(self, statement):
        self.cloud.sql(self.hung_host.partition("-")[0], statement, [self.hung_host])

    def _repeat(self, action):
        while not self._stopping.wait(PAUSE_SECONDS):
            try:
                outcome = action()
            except (OSError, AssertionError) as error:
                outcome = repr(error)[:100]
            self.answers[action.__name__][outcome] += 1
