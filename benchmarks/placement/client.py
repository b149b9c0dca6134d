"""Talks to a Placement API, and fills it with providers."""

from __future__ import annotations

import http.client
import json
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import SplitResult

Json = dict[str, Any]
Resources = dict[str, int]
T = TypeVar("T")

PROJECTS = [f"project-{i}" for i in range(10)]


class Server:
    """A Placement endpoint with one keep-alive connection per thread."""

    def __init__(self, name: str, url: SplitResult, token: str, timeout: float) -> None:
        self.name, self.url, self.timeout = name, url, timeout
        self.local = threading.local()
        self.headers = {"X-Auth-Token": token, "Accept": "application/json"}

    def reconnect(self) -> None:
        secure = self.url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        self.local.connection = kind(self.url.netloc, timeout=self.timeout)

    def send(self, method: str, path: str, body: Json | None = None) -> tuple[int, bytes]:
        if time.monotonic() > getattr(self.local, "fresh_until", 0):
            self.reconnect()  # the server may have dropped an idle connection
        self.local.fresh_until = 0
        # From 1.38 on, Placement 16.0.0 answers /usages with a 500 on PostgreSQL.
        version = "1.37" if path.startswith("/usages") else "1.39"
        headers = self.headers | {"OpenStack-API-Version": f"placement {version}"}
        if body:
            headers["Content-Type"] = "application/json"
        payload = json.dumps(body).encode() if body else None
        self.local.connection.request(method, self.url.path.rstrip("/") + path, payload, headers)
        reply = self.local.connection.getresponse()
        content = reply.read()
        self.local.fresh_until = time.monotonic() + 1
        return reply.status, content

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        status, content = self.send(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{self.name}: {method} {path}: {status} {content[:300]!r}")
        return json.loads(content) if content else None


@dataclass
class Provider:
    uuid: str
    parent: str | None
    totals: Resources
    traits: list[str]
    aggregates: list[str] = field(default_factory=list)
    consumers: dict[str, Json] = field(default_factory=dict)


def parallel(work: Callable[[T], Any], items: Iterable[T], threads: int = 4) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def new_uuid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def claim(allocations: dict[str, Resources], project: str, generation: int | None = None) -> Json:
    return {
        "allocations": {rp: {"resources": used} for rp, used in allocations.items()},
        "consumer_generation": generation,
        "consumer_type": "INSTANCE",
        "project_id": project,
        "user_id": "bench",
    }


def wipe(server: Server) -> None:
    def release(rp: str) -> None:
        held = server.call("GET", f"/resource_providers/{rp}/allocations")["allocations"]
        body = {c: claim({}, PROJECTS[0], a["consumer_generation"]) for c, a in held.items()}
        if body and server.send("POST", "/allocations", body)[0] != 204:
            for consumer in body:  # shared with a provider that another thread is clearing
                server.send("DELETE", f"/allocations/{consumer}")

    listed = server.call("GET", "/resource_providers")["resource_providers"]
    parents = {p["uuid"]: p["parent_provider_uuid"] for p in listed}
    parallel(release, parents)
    while leaves := parents.keys() - set(parents.values()):
        parallel(lambda rp: server.call("DELETE", f"/resource_providers/{rp}"), leaves)
        parents = {rp: parent for rp, parent in parents.items() if rp not in leaves}


def load(server: Server, trees: list[list[Provider]]) -> None:
    """Replace the server's contents. Each tree lists parents before children."""

    def create(tree: list[Provider]) -> None:
        for p in tree:
            body = {"uuid": p.uuid, "name": p.uuid, "parent_provider_uuid": p.parent}
            generation = server.call("POST", "/resource_providers", body)["generation"]
            inventories = {rc: {"total": total} for rc, total in p.totals.items()}
            parts = {"inventories": inventories, "traits": p.traits, "aggregates": p.aggregates}
            for part, value in parts.items():
                if value:
                    update = {part: value, "resource_provider_generation": generation}
                    reply = server.call("PUT", f"/resource_providers/{p.uuid}/{part}", update)
                    generation = reply["resource_provider_generation"]
            if p.consumers:
                server.call("POST", "/allocations", p.consumers)

    wipe(server)
    providers = [p for tree in trees for p in tree]
    names = {f"/traits/{trait}" for p in providers for trait in p.traits}
    names |= {f"/resource_classes/{rc}" for p in providers for rc in p.totals}
    for path in sorted(name for name in names if "/CUSTOM_" in name):
        server.call("PUT", path)
    parallel(create, trees)
