"""Times a boot on a real host, until the guest's first serial byte, beside `virsh create` of the same domain.

    sudo .venv/bin/python -m benchmarks.guests        # --only sector, --only port, or --only linux

Cloudsite's time begins as the request is sent, with a token in hand and the image in the host's cache. It has
the API, the scheduler, the message to a worker, and the making of the guest's folder, disks, config drive,
filter and definition. virsh's begins as its process is started, and has its connecting. All those things are
there already: its domain is a copy of one that Cloudsite booted, with another name, UUID and log.

Both have the start of QEMU, the applying of the filter, and the firmware. Both end when the log has a byte.
They take turns, and each guest is gone before the next starts. Exits 1 if the API takes over 1.3 times as
long. It needs root, for the host's namespaces.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4
from xml.etree import ElementTree

from benchmarks.arguments import parser_of
from benchmarks.volumes import PATIENCE, POLL_SECONDS, Subject, compare
from tests.kit.live import LiveCloud
from tests.libvirt.images import built
from tests.libvirt.lab import Lab
from tests.libvirt.volume_cloud import SETTINGS

SLOWDOWN_ALLOWED = 1.3
GUESTS = {
    "sector": "A boot sector",
    "port": "The same, with a filtered port",
    "linux": "Linux, with such a port",
}


class Race:
    """Two ways to start one kind of guest. Each returns its milliseconds."""

    def __init__(self, subject, machine, **fields):
        self.subject, self.machine, self.admin = subject, machine, subject.cloud.admin
        self.request = self.admin.server_request(flavor="small", **fields)
        self.name = f"by-virsh-{uuid4()}"
        self.xml, self.log = machine.folder / f"{self.name}.xml", machine.storage.parent / f"{self.name}.log"

        model = self.admin.boot(flavor="small", **fields)  # This also caches the image.
        domain = ElementTree.fromstring(self.virsh("dumpxml", "--inactive", model))
        self.virsh("destroy", model)
        domain.find("name").text = self.name
        for tag in ("uuid", "metadata"):
            domain.remove(domain.find(tag))
        for log in domain.iterfind("devices/*/log"):
            log.set("file", f"/{self.log.relative_to(machine.folder)}")
        self.xml.write_bytes(ElementTree.tostring(domain))

    def by_api(self):
        began = time.monotonic()
        answer = self.subject.call("POST", "/compute/v2.1/servers", self.request, version="compute 2.74")
        server = json.loads(answer)["server"]["id"]
        took = first_byte(self.machine.storage, f"{server}.*/console.0.log") - began
        self.admin.wait_for_status(server, "ACTIVE")
        self.admin.delete_server(server)
        return 1000 * took

    def by_virsh(self):
        began = time.monotonic()
        with subprocess.Popen(self.command("create", self.xml), stdout=subprocess.DEVNULL):
            took = first_byte(self.log.parent, self.log.name) - began
        self.virsh("destroy", self.name)
        self.log.unlink()
        return 1000 * took

    def medians(self, rounds):
        """Of virsh and of the API. A first round warms them up."""
        samples = {self.by_virsh: [], self.by_api: []}
        for turn in range(rounds + 1):
            for job in list(samples)[:: -1 if turn % 2 else 1]:
                samples[job].append(job())
        return [statistics.median(each[1:]) for each in samples.values()]

    def command(self, *arguments):
        return ["virsh", "--connect", self.machine.uri, *arguments]

    def virsh(self, *arguments):
        return subprocess.run(self.command(*arguments), check=True, stdout=subprocess.PIPE).stdout


def first_byte(folder, pattern):
    """The moment at which a file that matches is seen not to be empty."""
    gives_up_at, log = time.monotonic() + PATIENCE, None
    while not ((log := log or next(folder.glob(pattern), None)) and log.stat().st_size):
        if time.monotonic() > gives_up_at:
            raise SystemExit(f"A guest wrote nothing to {pattern}.")
        time.sleep(POLL_SECONDS)
    return time.monotonic()


def real_cloud(stack):
    """The subject, and its one host."""
    lab = Lab()
    stack.callback(lab.stop)
    lab.start()
    machine, folder = lab.machines[0], Path(stack.enter_context(tempfile.TemporaryDirectory()))
    options = ("--postgres", "--cells=1", f"--libvirt={machine.uri}")
    cloud = stack.enter_context(LiveCloud(folder / "cloud", *options, settings=SETTINGS))
    flavor = {"name": "small", "ram": 128, "vcpus": 1, "disk": 1}
    cloud.admin.post("/compute/v2.1/flavors", json={"flavor": flavor}, expect=200)
    return Subject(stack, cloud), machine


def main():
    parser = parser_of(__doc__, [("rounds", 11, "boots timed on each side")], GUESTS)
    options, broken = parser.parse_args(), []
    if not shutil.which("virsh"):
        return "This needs virsh. Install libvirt-clients."
    with ExitStack() as stack:
        subject, machine = real_cloud(stack)
        print(f"{'ms':34}{'virsh':>11}{'API':>11}")
        for kind in [options.only] if options.only else GUESTS:
            fields = {"networks": "none" if kind == "sector" else "auto"}
            if kind == "linux":
                upload = ("image", "create", "--disk-format=qcow2", f"--file={built('make-guest')}", "linux")
                fields["imageRef"] = subject.cloud.openstack_json(*upload, admin=True)["id"]
            times = Race(subject, machine, **fields).medians(options.rounds)
            broken += compare(GUESTS[kind], *times, SLOWDOWN_ALLOWED)
    print("Load average: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
    return " ".join(broken) or None


if __name__ == "__main__":
    sys.exit(main())
