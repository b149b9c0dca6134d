"""Talks to a Bare Metal API."""

import http.client
import json
import threading
import time
from collections import defaultdict
from urllib.parse import urlsplit

PREFIX = "bmbench-"
MICROVERSION = "1.60"
TIMEOUT = 300


class BenchError(Exception):
    pass


class Server:
    """One API endpoint (a kept-alive connection per thread) and its samples."""

    def __init__(self, url, token):
        self.url = url
        self.parts = urlsplit(url)
        self.root = self.parts.path.rstrip("/").removesuffix("/v1") + "/v1"
        self.headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "X-OpenStack-Ironic-API-Version": MICROVERSION,
        }
        if token:
            self.headers["X-Auth-Token"] = token
        self.local = threading.local()
        self.samples = defaultdict(list)

    def _exchange(self, method, path, payload):
        if not hasattr(self.local, "connection"):
            secure = self.parts.scheme == "https"
            kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
            self.local.connection = kind(self.parts.netloc, timeout=TIMEOUT)
        connection = self.local.connection
        while True:
            reused = connection.sock is not None
            try:
                connection.request(method, self.root + path, payload, self.headers)
                response = connection.getresponse()
                return response.status, response.read()
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                # The server may have dropped an idle connection.
                if not (reused and isinstance(error, ConnectionError)):
                    raise BenchError(f"{self.url}: {method} {path}: {error!r}") from error

    def raw(self, method, path, body=None):
        """Send a request, retrying "busy" (503) and "node locked" (409)."""
        payload = None if body is None else json.dumps(body).encode()
        transient = (503,) if method == "POST" else (409, 503)
        for attempt in range(10):
            status, data = self._exchange(method, path, payload)
            if status not in transient:
                break
            self.samples["retries"].append(status)
            time.sleep(0.01 * 2**attempt)
        if status >= 300:
            raise BenchError(f"{self.url}: {method} {path}: {status} {data[:300]!r}")
        return data

    def call(self, method, path, body=None):
        return json.loads(self.raw(method, path, body) or "null")

    def wait(self, path, done, slack=1.0):
        """Poll until done; pauses are `slack` times the time already waited."""
        started = time.perf_counter()
        while not done(resource := self.call("GET", path)):
            waited = time.perf_counter() - started
            if waited > TIMEOUT:
                raise BenchError(f"{self.url}: {path} is stuck at {resource}")
            time.sleep(min(1.0, max(0.002, waited * slack)))
        return resource

    def own(self, kind, *extra_fields):
        """List the nodes or allocations that this program created."""
        found, marker = [], ""
        fields = ",".join(("uuid", "name", *extra_fields))
        while page := self.call("GET", f"/{kind}?fields={fields}{marker}")[kind]:
            found += [item for item in page if (item["name"] or "").startswith(PREFIX)]
            marker = "&marker=" + page[-1]["uuid"]
        return found
