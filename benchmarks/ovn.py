"""Times a new port beside `ovn-nbctl`, and compares a cloud of 10,000 ports in OVN with one of 1,000.

    sudo .venv/bin/python -m benchmarks.ovn            # --only packets, or --only growth

Packets: on two real chassis, the time from the API call until a new port's first packet reaches another port.
The same rows are also written with one `ovn-nbctl` command, in turn. Exits 1 if the API takes over 1.5 times
as long. It needs root, for network namespaces.

Growth: all of a cloud's ports are on one network and in one security group. A cost is the time until OVN's
northbound database has the change, and also the CPU time of the whole cloud, less what it uses when idle.
ovn-northd is frozen meanwhile, and then timed by itself. Exits 1 if a cost of Cloudsite's grows more than
twofold, if a worker holds over 300 MiB, or if an emptied database takes over 60 s to fill again.
"""

import json
import os
import socket
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from functools import partial
from http.client import HTTPConnection
from ipaddress import ip_address
from itertools import count
from pathlib import Path
from uuid import uuid4

import psutil

from benchmarks import footprint
from benchmarks.arguments import parser_of
from benchmarks.population import Database
from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually
from tests.ovn.central import Central
from tests.ovn.lab import Lab

SLOWDOWN_ALLOWED = 1.5
GROWTH_ALLOWED = 2
WORKER_MIB_ALLOWED = 300
REFILL_SECONDS_ALLOWED = 60
POLL_SECONDS = 0.002
COPIES_FROM = ip_address("10.64.64.0")
"""Beyond the subnet's pool."""


class Subject:
    """A cloud on OVN, with one subnet, one security group and a first port."""

    def __init__(self, stack, central):
        self.central = central
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = central.variables | {"CLOUDSITE_QUOTA_PORTS": "100000"}
        self.cloud = stack.enter_context(LiveCloud(folder / "cloud", "--postgres", settings=settings))
        self.control = Database(self.cloud, "control")
        stack.enter_context(closing(self.control.connection))
        self.network_id = self.create("network")["id"]
        pools = [{"start": "10.64.0.2", "end": "10.64.31.254"}]
        subnet = {"cidr": "10.64.0.0/16", "ip_version": 4, "allocation_pools": pools}
        self.create("subnet", network_id=self.network_id, **subnet)
        self.first = self.create("port", network_id=self.network_id)
        self.rule_numbers = count(1)
        self.idle_cores = 0.0
        self.samples = defaultdict(list)
        self.applied()

    def create(self, kind, **fields):
        path = f"/network/v2.0/{kind.replace('_', '-')}s"
        headers = {"X-Auth-Token": self.cloud.member.token, "Content-Type": "application/json"}
        with closing(HTTPConnection(self.cloud.url.removeprefix("http://"))) as api:
            api.request("POST", path, json.dumps({kind: fields}).encode(), headers)
            return json.load(api.getresponse())[kind]

    def applied(self):
        while self.control.run("SELECT 1 FROM network_change LIMIT 1"):
            time.sleep(POLL_SECONDS)

    def port(self):
        self.create("port", network_id=self.network_id)

    def rule(self):
        (group,), number = self.first["security_groups"], next(self.rule_numbers)
        traffic = {
            "direction": "ingress",
            "protocol": "tcp",
            "port_range_min": number,
            "port_range_max": number,
        }
        self.create("security_group_rule", security_group_id=group, remote_group_id=group, **traffic)

    def grow_to(self, ports):
        """Copy the first port's rows, and record the changes as the API would."""
        control, first = self.control, self.first["id"]
        plan = [(str(uuid4()), _mac(1, number), str(COPIES_FROM + number)) for number in range(ports - 1)]
        control.plan("port uuid, mac text, ip text", plan)
        control.copy(
            "network_port", control.rows("network_port", "id", first), id="plan.port", mac_address="plan.mac"
        )
        for table, changes in {
            "portbinding": {},
            "membership": {},
            "address": {"ip": "plan.ip", "pooled": "false"},
        }.items():
            originals = control.rows(f"network_{table}", "port_id", first)
            control.copy(f"network_{table}", originals, port_id="plan.port", **changes)
        control.run("VACUUM ANALYZE")
        columns = "network_change (kind, resource_id, created_at, error)"
        control.run(f"INSERT INTO {columns} SELECT 'port', port, now(), '' FROM plan")
        self.applied()

    def workers(self):
        return [psutil.Process(self.cloud.pid(name)) for name in ("worker1", "worker2")]

    def warm_up(self):
        """Until each worker has a copy of OVN, and has compared all of it."""
        for other in ("worker1", "worker2"):
            # It is frozen at a moment when it does not hold the sync.
            self.control.run("BEGIN")
            free = "SELECT 1 FROM core_operation WHERE kind = 'network.sync_ovn' AND owner IS NULL FOR UPDATE"
            eventually(partial(self.control.run, free), "the sync to rest", 300)
            with self.cloud.outage("freeze", other):
                self.control.run("COMMIT")
                self.port()
                self.applied()
        self.quiet()

    def quiet(self):
        """Wait until the cloud and OVN have been all but idle for longer than the sync's interval."""

        def cpu():
            return footprint.cpu_seconds(self.cloud) + _cpu(self.central.north) + _cpu(self.central.northd)

        def is_idle():
            before = cpu()
            time.sleep(6)
            return cpu() - before < 1

        eventually(is_idle, "the cloud to come to rest", 300)

    def run(self, workload, times):
        used, theirs, began = footprint.cpu_seconds(self.cloud), _cpu(self.central.north), time.monotonic()
        for _ in range(times):
            asked = time.monotonic()
            getattr(self, workload)()
            self.applied()
            self.samples[workload, "wait"].append(1000 * (time.monotonic() - asked))
        used = footprint.cpu_seconds(self.cloud) - used - self.idle_cores * (time.monotonic() - began)
        self.samples[workload, "CPU"].append(1000 * used / times)
        self.samples[workload, "ovsdb-server"].append(1000 * (_cpu(self.central.north) - theirs) / times)

    def time_northd(self, workload):
        northd = self.central.northd
        _until_still(northd)
        before = _cpu(northd)
        getattr(self, workload)()
        self.applied()
        _until_still(northd)
        self.samples[workload, "ovn-northd"].append(1000 * (_cpu(northd) - before))

    def time_refill(self):
        def ports():
            (rows,) = self.central.north.transact(
                {"op": "select", "table": "Port_Group", "where": [], "columns": ["ports"]}
            )
            return sum(len(row["ports"][1]) for row in rows["rows"] if row["ports"][0] == "set")

        wanted, began = ports(), time.monotonic()
        self.central.empty()
        while ports() < wanted and time.monotonic() < began + 5 * REFILL_SECONDS_ALLOWED:
            time.sleep(1)
        return time.monotonic() - began


def _mac(series, number):
    return f"02:{series:02x}:" + number.to_bytes(4).hex(":")


def _cpu(program):
    return sum(psutil.Process(program.pid).cpu_times()[:2])


def _until_still(program):
    def is_still():
        before = _cpu(program)
        time.sleep(0.5)
        return _cpu(program) == before

    eventually(is_still, "ovn-northd to finish", 300)


def time_packets(stack, options):
    lab = stack.enter_context(Lab())
    subject = Subject(stack, lab.central)
    near, far = lab.chassis
    peer, address = far.plug(subject.first), subject.first["fixed_ips"][0]["ip_address"]
    peer.wait()
    peer.run("ip", "address", "add", f"{address}/16", "dev", "eth0")
    listener = peer.socket(socket.AF_INET, socket.SOCK_DGRAM)
    listener.bind((address, 9000))
    listener.settimeout(POLL_SECONDS)
    rows = {table: lab.central.north.rows(table) for table in ("Logical_Switch_Port", "Port_Group")}
    (model,) = (row for row in rows["Logical_Switch_Port"] if row["name"] == subject.first["id"])
    groups = [row["name"] for row in rows["Port_Group"] if model["_uuid"] in row["ports"]]

    def through_the_api(mac, ip):
        fields = {"network_id": subject.network_id, "mac_address": mac, "fixed_ips": [{"ip_address": ip}]}
        return subject.create("port", **fields)["id"]

    def with_nbctl(mac, ip):
        name, both = str(uuid4()), f'"{mac} {ip}"'
        command = ["--id=@port", "create", "Logical_Switch_Port", f"name={name}", f"addresses={both}"]
        command += [f"port_security={both}", "enabled=true", f"dhcpv4_options={model['dhcpv4_options']}"]
        command += [f"external_ids:bench={name}"]
        command += ["--", "add", "Logical_Switch", f"cloudsite-{subject.network_id}", "ports", "@port"]
        for group in groups:
            command += ["--", "add", "Port_Group", group, "ports", "@port"]
        lab.central.nbctl(*command)
        return name

    def once(create, number):
        """The guest is cabled beforehand. Naming its port, as libvirt would, is timed on both sides."""
        mac, ip = _mac(2, number), str(COPIES_FROM + number)
        guest = near.plug({"id": "unnamed", "mac_address": mac})
        guest.run("ip", "address", "add", f"{ip}/16", "dev", "eth0")
        guest.run("ip", "neighbour", "add", address, "lladdr", peer.port["mac_address"], "dev", "eth0")
        sender = guest.socket(socket.AF_INET, socket.SOCK_DGRAM)
        lab.settle()
        time.sleep(0.2)
        began = time.monotonic()
        near.vsctl("--no-wait", "set", "Interface", guest.cable, f"external_ids:iface-id={create(mac, ip)}")
        while time.monotonic() < began + 60:
            sender.sendto(b"hello", (address, 9000))
            with suppress(TimeoutError):
                if listener.recvfrom(16)[1][0] == ip:
                    break
        else:
            raise SystemExit("A new port passed no packet in a minute.")
        seconds = time.monotonic() - began
        guest.unplug()
        return 1000 * seconds

    subject.warm_up()
    samples, numbers = defaultdict(list), count()
    for turn in range(options.ports):
        for create in (through_the_api, with_nbctl)[:: -1 if turn % 2 else 1]:
            samples[create].append(once(create, next(numbers)))
    ours, theirs = (statistics.median(samples[each]) for each in (through_the_api, with_nbctl))
    print(
        f"To the first packet: API {ours:.0f} ms, ovn-nbctl {theirs:.0f} ms, {ours / theirs:.2f}x", flush=True
    )
    if ours > SLOWDOWN_ALLOWED * theirs:
        yield "A new port is too slow."


def time_growth(stack, options):
    subjects = small, large = [Subject(stack, stack.enter_context(Central())) for _ in range(2)]
    for subject, ports in ((small, options.large // 10), (large, options.large)):
        subject.central.northd.freeze()
        subject.grow_to(ports)
        subject.central.northd.thaw()
        print(f"Built {ports:,} ports", flush=True)
    large.warm_up(), small.warm_up()

    before = [footprint.cpu_seconds(subject.cloud) for subject in subjects]
    time.sleep(options.rest)
    for subject, used in zip(subjects, before, strict=True):
        subject.idle_cores = (footprint.cpu_seconds(subject.cloud) - used) / options.rest
        subject.samples["idle minute", "CPU"].append(60_000 * subject.idle_cores)
        subject.central.northd.freeze()
    for workload in ("port", "rule"):
        for turn in range(options.rounds):
            for subject in subjects[:: -1 if turn % 2 else 1]:
                subject.run(workload, 15)
    memory = [max(worker.memory_info().rss for worker in each.workers()) / 2**20 for each in subjects]
    for subject in subjects:
        subject.central.northd.thaw()
        subject.time_northd("port"), subject.time_northd("rule")

    print(f"{'ms':26}{'small':>9}{'large':>9}{'growth':>9}")
    for workload, kind in small.samples:
        less, more = (statistics.median(subject.samples[workload, kind]) for subject in subjects)
        print(f"{workload:12}{kind:14}{less:9.1f}{more:9.1f}{more / max(less, 0.1):8.2f}x")
        if kind in ("wait", "CPU") and more > GROWTH_ALLOWED * less:
            yield f"The {kind} of {workload} grew too much."
    print("The largest worker, with its copy of OVN: {:.0f} MiB, and {:.0f} MiB".format(*memory), flush=True)
    if max(memory) > WORKER_MIB_ALLOWED:
        yield "A worker holds too much."
    seconds = large.time_refill()
    print(f"The large cloud's emptied database was full again after {seconds:.0f} s")
    if seconds > REFILL_SECONDS_ALLOWED:
        yield "The repair is too slow."


def main():
    parts = {"packets": time_packets, "growth": time_growth}
    numbers = [
        ("ports", 21, "new ports timed on each side"),
        ("large", 10_000, "ports in the large cloud"),
        ("rounds", 3, "repeats of each workload"),
        ("rest", 60, "seconds over which the idle load is measured"),
    ]
    parser = parser_of(__doc__, numbers, parts)
    options, broken = parser.parse_args(), []
    for name, part in parts.items():
        if options.only in (None, name):
            with ExitStack() as stack:
                broken += part(stack, options)
    print("Load average: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
    return " ".join(broken) or None


if __name__ == "__main__":
    sys.exit(main())
