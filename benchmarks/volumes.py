"""Times volumes on real Ceph beside `rbd` and `virsh`, and checks that lists and copies stay flat.

    sudo .venv/bin/python -m benchmarks.volumes        # --only calls, --only memory, or --only pages

Calls: the time from the API call until the volume's row says that it is done, and the time that the commands
take to leave the same result, in turn. Exits 1 if the API takes over 1.5 times as long, or if a volume twelve
times as large and as full takes over 1.5 times as long to clone. It needs root, for the hosts' namespaces.

Memory: the peak of the workers and all their programs during each kind of copy, above what they held before.
Exits 1 if nearly four times the data takes over 64 MiB more.

Pages: one project owns all the volumes of a cloud, and of one a tenth of its size. They take turns. Exits 1
if a page of the list costs over twice as much in the large one.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from uuid import uuid4

import psutil

from benchmarks.arguments import parser_of
from benchmarks.population import Database
from tests.kit.ceph import Cluster
from tests.kit.live import LiveCloud
from tests.libvirt.lab import Lab
from tests.libvirt.volume_cloud import cloud_with_storage

SLOWDOWN_ALLOWED = 1.5
GROWTH_ALLOWED = 2
MORE_MIB_ALLOWED = 64
POLL_SECONDS = 0.004
PATIENCE = 120
CLONED_GIB = (1, 12)
FILLED_MIB_PER_GIB = 16
COPIED_MIB = (256, 960)
"""Less than the first does not fill the buffers of qemu-img and of Ceph's client."""
MIB = 2**20

SECRET = (
    """<secret private='yes'><uuid>{name}</uuid><usage type='ceph'><name>{name}</name></usage></secret>"""
)
DISK = """
<disk type='network'>
  <driver name='qemu' type='raw' cache='none' discard='unmap'/>
  <source protocol='rbd' name='{access.pool}/{name}'>
    <host name='{host}' port='{port}'/>
    <auth username='{access.user}'><secret type='ceph' uuid='{name}'/></auth>
  </source>
  <target dev='{target}' bus='virtio'/>
  <serial>{name}</serial>
</disk>
"""


class Subject:
    """A cloud, as its admin calls it."""

    def __init__(self, stack, cloud):
        self.cloud = cloud
        self.control = Database(cloud, "control")
        stack.enter_context(closing(self.control.connection))

    def call(self, method, path, body=None, version=None):
        headers = {"X-Auth-Token": self.cloud.admin.token, "Content-Type": "application/json"}
        headers |= {"OpenStack-API-Version": version} if version else {}
        with closing(HTTPConnection(self.cloud.url.removeprefix("http://"))) as api:
            api.request(method, path, body and json.dumps(body).encode(), headers)
            answer = api.getresponse()
            data = answer.read()
        if answer.status >= 300:
            raise SystemExit(f"{method} {path} got {answer.status}: {data.decode()}")
        return data

    def wait(self, volume, status):
        gives_up_at = time.monotonic() + PATIENCE
        while (now := self._column(volume, "status")) != status:
            if now == "error" or time.monotonic() > gives_up_at:
                raise SystemExit(f"A volume is {now}, and not {status}.")
            time.sleep(POLL_SECONDS)

    def create(self, volume_type=None, size=1, **source):
        body = {"volume": {"size": size, "volume_type": volume_type, **source}}
        volume = json.loads(self.call("POST", "/volume/v3/volumes", body))["volume"]["id"]
        self.wait(volume, "available")
        return volume

    def attach(self, server, volume):
        body = {"volumeAttachment": {"volumeId": volume}}
        self.call("POST", f"/compute/v2.1/servers/{server}/os-volume_attachments", body)
        self.wait(volume, "in-use")

    def upload(self, volume):
        body = {"os-volume_upload_image": {"image_name": "copy", "disk_format": "qcow2"}}
        answer = json.loads(self.call("POST", f"/volume/v3/volumes/{volume}/action", body))
        self.wait(volume, "available")
        return answer["os-volume_upload_image"]["image_id"]

    def disk(self, volume):
        return self._column(volume, "disk")

    def grow_to(self, volumes):
        """Copy a first volume's row. Returns the id of one in the middle of the list."""
        first = self.control.rows("volumes_volume", "id", self.create())
        plan = [(str(uuid4()), number) for number in range(1, volumes)]
        self.control.plan("id uuid, number int", plan)
        age = "t.created_at - plan.number * interval '1 second'"
        self.control.copy("volumes_volume", first, id="plan.id", disk="'volume-' || plan.id", created_at=age)
        self.control.run("VACUUM ANALYZE")
        return plan[len(plan) // 2][0]

    def peak_mib(self, work):
        """What the workers and their programs hold at most meanwhile, above the start. And its result."""
        workers = [psutil.Process(self.cloud.pid(name)) for name in ("worker1", "worker2")]

        def held():
            total = 0
            for worker in workers:
                for process in (worker, *worker.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        total += process.memory_info().rss
            return total

        before = peak = held()
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(work)
            while not done.done():
                peak = max(peak, held())
                time.sleep(POLL_SECONDS)
        return (peak - before) / MIB, done.result()

    def _column(self, volume, name):
        return self.control.run(f"SELECT {name} FROM volumes_volume WHERE id = %s", volume)[0][0]


@cache
def real_cloud(stack):
    """The subject, its lab and its Ceph, which two parts share."""
    ceph, lab = stack.enter_context(Cluster()).start(), Lab()
    stack.callback(lab.stop)
    lab.start()
    return Subject(stack, stack.enter_context(cloud_with_storage(lab, ceph, "--postgres"))), lab, ceph


def in_turn(rounds, *jobs):
    """Each job's median, in milliseconds. A first round warms them up."""
    samples = defaultdict(list)
    for turn in range(rounds + 1):
        for job in jobs[:: -1 if turn % 2 else 1]:
            began = time.monotonic()
            job()
            samples[job].append(1000 * (time.monotonic() - began))
    return [statistics.median(samples[job][1:]) for job in jobs]


def compare(name, base, other, allowed):
    print(f"{name:34}{base:11.1f}{other:11.1f}{other / base:8.2f}x", flush=True)
    if other > allowed * base:
        yield f"{name} is too slow."


def time_calls(stack, options):
    if not shutil.which("virsh"):
        raise SystemExit("This needs virsh. Install libvirt-clients.")
    subject, lab, ceph = real_cloud(stack)
    access, machine, letters = ceph.access, lab.machines[0], count(ord("a"))
    create = partial(subject.create, "ceph")

    def rbd_create():
        ceph.rbd("create", "--size=1G", name := str(uuid4()))
        return name

    def rbd_clone(source):
        """A volume is cloned through a snapshot, which must go again if either is to be deleted freely."""
        ceph.rbd("snap", "create", "--no-progress", snapshot := f"{source}@{uuid4()}")
        ceph.rbd("clone", "--rbd-default-clone-format=2", snapshot, f"{access.pool}/{uuid4()}")
        ceph.rbd("snap", "remove", "--no-progress", snapshot)

    def filled(size):
        data = f"--io-total={size * FILLED_MIB_PER_GIB}M"
        ceph.rbd("bench", "--io-type=write", "--io-size=1M", data, subject.disk(volume := create(size)))
        return volume

    def virsh_attach(server, name):
        host, port = ceph.monitor.split(":")
        (secret := lab.folder / "secret.xml").write_text(SECRET.format(name=name))
        fields = {"access": access, "host": host, "port": port, "target": f"vdx{chr(next(letters))}"}
        (disk := lab.folder / "disk.xml").write_text(DISK.format(name=name, **fields))
        commands = f"secret-define {secret}; secret-set-value {name} --file {key};"
        commands += f"attach-device {server} {disk} --live --config"
        subprocess.run(["virsh", "--connect", machine.uri, commands], check=True, capture_output=True)

    (key := lab.folder / "key").write_text(access.key)
    small, large = map(filled, CLONED_GIB)
    theirs = subject.disk(filled(CLONED_GIB[0]))
    clone = partial(create, source_volid=small)
    print(f"{'ms':34}{'commands':>11}{'API':>11}")
    yield from compare("Create", *in_turn(options.rounds, rbd_create, create), SLOWDOWN_ALLOWED)
    yield from compare("Clone", *in_turn(options.rounds, partial(rbd_clone, theirs), clone), SLOWDOWN_ALLOWED)

    rounds, admin = min(options.rounds, 15), subject.cloud.admin  # A server takes only so many.
    one, other = (admin.boot(flavor="small", networks="none", host="cell1-host1") for _ in range(2))
    images, volumes = [rbd_create() for _ in range(rounds + 1)], [create() for _ in range(rounds + 1)]
    jobs = (lambda: virsh_attach(one, images.pop()), lambda: subject.attach(other, volumes.pop()))
    yield from compare("Attach", *in_turn(rounds, *jobs), SLOWDOWN_ALLOWED)

    print("{:34}{:7} GiB{:7} GiB".format("ms", *CLONED_GIB))
    times = in_turn(options.rounds, clone, partial(create, CLONED_GIB[1], source_volid=large))
    yield from compare("A larger clone", *times, SLOWDOWN_ALLOWED)


def measure_memory(stack, options):
    subject, _, _ = real_cloud(stack)
    peaks = defaultdict(list)

    def measure(name, work):
        peak, result = subject.peak_mib(work)
        peaks[name].append(peak)
        return result

    for mib in COPIED_MIB:
        volume = subject.create("local")
        with (subject.cloud.folder.volumes / subject.disk(volume)).open("r+b") as file:
            file.writelines(os.urandom(MIB) for _ in range(mib))
        measure("Clone in a directory", partial(subject.create, "local", source_volid=volume))
        image = measure("Upload to an image", partial(subject.upload, volume))
        measure("From an image, in a directory", partial(subject.create, "local", imageRef=image))
        volume = measure("From an image, on Ceph", partial(subject.create, "ceph", imageRef=image))
        measure("Upload from Ceph", partial(subject.upload, volume))
    print("{:34}{:7} MiB{:7} MiB".format("Peak MiB", *COPIED_MIB))
    for name, (less, more) in peaks.items():
        print(f"{name:34}{less:11.0f}{more:11.0f}", flush=True)
        if more > less + MORE_MIB_ALLOWED:
            yield f"{name} takes memory with its data."


def time_pages(stack, options):
    sizes, subjects, markers = (options.large // 10, options.large), [], {}
    for size in sizes:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subject = Subject(stack, stack.enter_context(LiveCloud(folder / "cloud", "--postgres", "--cells=1")))
        subjects.append(subject)
        markers[subject] = subject.grow_to(size)

    print("{:34}{:11,}{:11,}".format("ms", *sizes))
    for name, path, rows in [
        ("A page of 1,000, in detail", "/detail?limit=1000", 1000),
        ("The same, from the middle", "/detail?limit=1000&marker={}", 1000),
        ("A page of 100 names", "?limit=100", 100),
    ]:
        pages = [
            partial(each.call, "GET", "/volume/v3/volumes" + path.format(markers[each])) for each in subjects
        ]
        if len(json.loads(pages[1]())["volumes"]) < min(rows, options.large // 2 - 1):
            raise SystemExit(f"{name} lacks volumes.")
        yield from compare(name, *in_turn(2 * options.rounds, *pages), GROWTH_ALLOWED)


def main():
    parts = {"calls": time_calls, "memory": measure_memory, "pages": time_pages}
    numbers = [
        ("rounds", 11, "calls timed on each side"),
        ("large", 100_000, "volumes in the large cloud"),
    ]
    parser = parser_of(__doc__, numbers, parts)
    options, broken = parser.parse_args(), []
    for sharing in (("calls", "memory"), ("pages",)):
        with ExitStack() as stack:
            for name in sharing:
                if options.only in (None, name):
                    broken += parts[name](stack, options)
    print("Load average: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
    return " ".join(broken) or None


if __name__ == "__main__":
    sys.exit(main())
