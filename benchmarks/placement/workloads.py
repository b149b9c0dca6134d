"""What is timed, and how the answers are checked."""

from __future__ import annotations

import argparse
import http.client
import json
import random
import statistics
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from benchmarks.placement.client import (
    PROJECTS,
    Json,
    Provider,
    Resources,
    Server,
    claim,
    load,
    new_uuid,
    parallel,
)
from benchmarks.placement.report import Row

FLAVOR = {"VCPU": 4, "MEMORY_MB": 8192, "DISK_GB": 80}
DEVICE = "CUSTOM_PCI_10DE_20B5"
QUERY_BUDGET_S = 15  # stop repeating a query once a server has spent this long on it
CLAIM_ATTEMPTS = 4


def occupy(rng: random.Random, provider: Provider, slots: int) -> Provider:
    """Fill a random number of the provider's equal slots: half of them on average."""
    share = {rc: total // slots for rc, total in provider.totals.items()}
    for _ in range(rng.randint(0, slots)):
        provider.consumers[new_uuid(rng)] = claim({provider.uuid: share}, rng.choice(PROJECTS))
    return provider


def amounts(resources: Resources) -> str:
    return ",".join(f"{rc}:{amount}" for rc, amount in resources.items())


def candidates(limit: int = 1000, **query: str) -> str:
    return "/allocation_candidates?" + urlencode({**query, "limit": limit}, safe=":,!")


def canonical(value: Any) -> Any:
    """Forget list order and what two correct servers may disagree on."""
    if isinstance(value, list):
        return sorted(json.dumps(canonical(item), sort_keys=True) for item in value)
    if isinstance(value, dict):
        return {k: canonical(v) for k, v in value.items() if k != "links" and "generation" not in k}
    return value


def size(answer: Json) -> int:
    key = next(k for k in ("allocation_requests", "resource_providers", "usages") if k in answer)
    return len(answer[key])


def overfull(answer: Json) -> bool:
    """Whether some candidate exceeds the free capacity stated in the same answer."""
    for request in answer.get("allocation_requests", []):
        for rp, allocation in request["allocations"].items():
            stock = answer["provider_summaries"].get(rp, {}).get("resources", {})
            for rc, amount in allocation["resources"].items():
                if rc not in stock or stock[rc]["used"] + amount > stock[rc]["capacity"]:
                    return True
    return False


@dataclass
class Bench:
    """The workloads; each gets its own random stream, so any subset is reproducible."""

    servers: list[Server]
    args: argparse.Namespace

    def load(self, trees: list[list[Provider]]) -> None:
        for server in self.servers:
            print(f"loading {sum(map(len, trees))} providers into {server.name}", file=sys.stderr)
            load(server, trees)
        time.sleep(self.args.settle)

    def turns(self, rounds: int) -> Iterator[Server]:
        for i in range(rounds):
            yield from self.servers[:: -1 if i % 2 else 1]

    def query(self, name: str, path: str, before: Callable[[Server], None] | None = None) -> Row:
        row = Row(name, "ms")
        samples: dict[str, list[float]] = {server.name: [] for server in self.servers}
        answers: dict[str, Json] = {}
        for server in self.turns(self.args.repeat + 1):
            who = server.name
            if who in row.medians or sum(samples[who]) > QUERY_BUDGET_S:
                continue
            if before:
                before(server)
            start = time.perf_counter()
            try:
                status, content = server.send("GET", path)
            except (OSError, http.client.HTTPException):
                status, content = 0, b""
            elapsed = time.perf_counter() - start
            if status == 200:
                samples[who].append(elapsed)
                if who not in answers:
                    answers[who] = json.loads(content)
                continue
            row.medians[who] = None
            row.notes[who] = f"{status or 'no answer'} after {elapsed:.0f} s"
            if who == "target" and elapsed < QUERY_BUDGET_S:  # an error, not a timeout
                row.problems.append(f"target: {row.notes[who]}")
        for who, answer in answers.items():
            timed = samples[who][1:] or samples[who]  # the first run is a warm-up
            row.medians.setdefault(who, 1000 * statistics.median(timed))
            row.notes.setdefault(who, f"{size(answer)} results")
            if overfull(answer):
                row.problems.append(f"{who}: a candidate does not fit")
        if len(answers) == 2:
            ours, theirs = answers.values()
            cut = parse_qs(urlsplit(path).query).get("limit") == [str(size(theirs))]
            row.check = "same size" if cut else "same set"
            if size(ours) != size(theirs) or not (cut or canonical(ours) == canonical(theirs)):
                row.problems.append("answers differ")
        return row

    def load_hosts(self, rng: random.Random, count: int) -> tuple[list[Provider], list[str]]:
        """Plain hosts, half full, in ten zones. Returns the hosts and the zones."""
        zones = [new_uuid(rng) for _ in range(10)]
        odds = {
            "COMPUTE_IMAGE_TYPE_QCOW2": 1.0,
            "COMPUTE_VOLUME_MULTI_ATTACH": 0.8,
            "HW_CPU_X86_AVX2": 0.7,
            "CUSTOM_GOLD": 0.3,
            "COMPUTE_STATUS_DISABLED": 0.1,
        }
        hosts = []
        for i in range(count):
            totals = {"VCPU": 64, "MEMORY_MB": 262144, "DISK_GB": 2000}
            traits = [trait for trait, chance in odds.items() if rng.random() < chance]
            hosts.append(occupy(rng, Provider(new_uuid(rng), None, totals, traits), slots=8))
            hosts[-1].aggregates = [zones[i % len(zones)]]
        self.load([[host] for host in hosts])
        return hosts, zones

    def flat(self, rng: random.Random) -> Iterator[Row]:
        hosts, zones = self.load_hosts(rng, self.args.nodes)
        want = amounts(FLAVOR)
        required = "HW_CPU_X86_AVX2,!COMPUTE_STATUS_DISABLED"
        for name, path in {
            "candidates limit=1000": candidates(resources=want),
            "candidates traits+member_of": candidates(resources=want, required=required, member_of=zones[0]),
            "candidates limit=10": candidates(10, resources=want),
            "list providers": "/resource_providers",
            "list providers by resources": f"/resource_providers?resources={want}",
            "project usages": f"/usages?project_id={PROJECTS[0]}",
            "provider usages": f"/resource_providers/{hosts[0].uuid}/usages",
        }.items():
            yield self.query(f"flat: {name}", path)

        # No answer can be reused here: the cloud changes before each one.
        idle = min(hosts, key=lambda host: len(host.consumers))

        def claim_a_little(server: Server) -> None:
            body = claim({idle.uuid: {"MEMORY_MB": 1}}, PROJECTS[0])
            server.call("PUT", f"/allocations/{uuid.uuid4()}", body)

        yield self.query(
            "flat: candidates limit=1000, after a claim", candidates(resources=want), claim_a_little
        )

    def scale(self, rng: random.Random) -> Iterator[Row]:
        """The same search on ten times the hosts. Only the target runs it."""
        alone = Bench(self.servers[:1], self.args)
        rows = []
        for count in (self.args.nodes, 10 * self.args.nodes):
            alone.load_hosts(rng, count)
            rows.append(
                alone.query(f"scale: limit=1000, {count} hosts", candidates(resources=amounts(FLAVOR)))
            )
        small, large = (row.medians["target"] for row in rows)
        if small and large:
            rows[1].check = f"{large / small:.1f}x the time"
        if not (small and large) or large > 10 * small:
            rows[1].problems.append("more than 10x the time")
        yield from rows

    def nested(self, rng: random.Random) -> Iterator[Row]:
        """Hosts with two NUMA nodes, each holding one PF per physical network."""
        zones = [new_uuid(rng) for _ in range(10)]
        trees = []
        for i in range(self.args.trees):
            root = Provider(new_uuid(rng), None, {"DISK_GB": 2000}, [], [zones[i % len(zones)]])
            trees.append([root])
            for _ in range(2):
                totals = {"VCPU": 32, "MEMORY_MB": 131072}
                numa = Provider(new_uuid(rng), root.uuid, totals, ["HW_NUMA_ROOT"])
                trees[-1].append(occupy(rng, numa, slots=4))
                for net in ("CUSTOM_PHYSNET_A", "CUSTOM_PHYSNET_B"):
                    pf = Provider(new_uuid(rng), numa.uuid, {"SRIOV_NET_VF": 8}, [net])
                    trees[-1].append(occupy(rng, pf, slots=4))
        self.load(trees)
        groups = {
            "resources": "DISK_GB:80",
            "resources_CPU": "VCPU:4,MEMORY_MB:8192",
            "resources_A": "SRIOV_NET_VF:1",
            "required_A": "CUSTOM_PHYSNET_A",
            "resources_B": "SRIOV_NET_VF:1",
            "required_B": "CUSTOM_PHYSNET_B",
            "group_policy": "none",
        }
        for name, extra in {
            "granular": {},
            "granular in one zone": {"member_of": zones[0]},
            "same_subtree": {"same_subtree": "_CPU,_A,_B"},
        }.items():
            yield self.query(f"nested: {name}", candidates(1000, **groups, **extra))

    def wide(self, rng: random.Random) -> Iterator[Row]:
        """One host with identical one-unit devices (Launchpad 2070257 and 2126751)."""
        for devices, asks in {8: (3, 6, 8, 9), 16: (8,)}.items():
            root = Provider(new_uuid(rng), None, FLAVOR, [])
            cards = [Provider(new_uuid(rng), root.uuid, {DEVICE: 1}, []) for _ in range(devices)]
            self.load([[root, *cards]])
            for ask in asks:
                groups = {f"resources{i + 1}": f"{DEVICE}:1" for i in range(ask)}
                path = candidates(1000, resources=amounts(FLAVOR), group_policy="none", **groups)
                yield self.query(f"wide: {ask} of {devices} devices", path)

    def claims(self, rng: random.Random) -> Iterator[Row]:
        count = self.args.claims
        yield self.claim_rate(rng, "spread over 50 hosts", hosts=50, slots=count)
        yield self.claim_rate(rng, "one host", hosts=1, slots=count)
        yield self.claim_rate(rng, "one host, half fit", hosts=1, slots=count // 2)

    def claim_rate(self, rng: random.Random, name: str, hosts: int, slots: int) -> Row:
        """Accepted claims per second; `slots` is how many claims each host can hold."""
        row = Row(f"claims: {name}", "/s", check="no over-commit")
        totals = {rc: amount * slots for rc, amount in FLAVOR.items()}
        rates: dict[str, list[float]] = {server.name: [] for server in self.servers}
        tallies: dict[str, Counter[str]] = {server.name: Counter() for server in self.servers}
        for server in self.turns(3):
            providers = [Provider(new_uuid(rng), None, totals, []) for _ in range(hosts)]
            load(server, [[p] for p in providers])
            targets = [providers[i % hosts].uuid for i in range(self.args.claims)]
            start = time.perf_counter()
            histories = parallel(partial(attempt, server), targets, self.args.clients)
            elapsed = time.perf_counter() - start
            won = Counter(rp for rp, h in zip(targets, histories, strict=True) if h[-1] == "204")
            rates[server.name].append(won.total() / elapsed)
            tallies[server.name].update(outcome for history in histories for outcome in history)
            for p in providers:
                used = server.call("GET", f"/resource_providers/{p.uuid}/usages")["usages"]
                if won[p.uuid] > slots:
                    row.problems.append(f"{server.name}: over-committed")
                elif used != {rc: amount * won[p.uuid] for rc, amount in FLAVOR.items()}:
                    row.problems.append(f"{server.name}: usage differs from accepted claims")
                elif won[p.uuid] < slots and any(
                    rp == p.uuid and h[-1] == "409 full" for rp, h in zip(targets, histories, strict=True)
                ):
                    row.problems.append(f"{server.name}: refused a claim that fits")
        for who, tally in tallies.items():
            row.medians[who] = statistics.median(rates[who])
            row.notes[who] = ", ".join(f"{n}x {outcome}" for outcome, n in sorted(tally.items()))
        if tallies["target"].keys() - {"204", "409 full", "409 race"}:
            row.problems.append("target: unexpected status")
        return row


def attempt(server: Server, rp: str) -> list[str]:
    """Claim for a new consumer, retrying lost races as a scheduler does; list each outcome."""
    path, body = f"/allocations/{uuid.uuid4()}", claim({rp: FLAVOR}, PROJECTS[0])
    history = []
    for _ in range(CLAIM_ATTEMPTS):
        status, content = server.send("PUT", path, body)
        cause = " race" if b"placement.concurrent_update" in content else " full"
        history.append(f"{status}{cause if status == 409 else ''}")
        if history[-1] != "409 race":
            break
    return history
