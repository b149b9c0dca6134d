"""A server on the lab's hosts, driven over a live cloud's HTTP API."""

import re

from compute.drivers.libvirt.connection import connect
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left

HOST = "OS-EXT-SRV-ATTR:host"


def upload(admin, path, **properties):
    """Returns the image's id."""
    fields = {"name": "linux", "disk_format": "qcow2", "container_format": "bare", **properties}
    image = admin.post("/image/v2/images", json=fields, expect=201).json()["id"]
    binary = {"Content-Type": "application/octet-stream"}
    admin.put(f"/image/v2/images/{image}/file", data=path.read_bytes(), headers=binary, expect=204)
    return image


class Server:
    patience = 120
    """Seconds for a change of status."""

    def __init__(self, cloud, lab, image, name, flavor="small", **fields):
        self.admin, self.lab = cloud.admin, lab
        self.id = self.admin.boot(name, flavor=flavor, imageRef=image, wait=False, **fields)
        self.path = f"/compute/v2.1/servers/{self.id}"
        self.wait_for("ACTIVE")

    def get(self, path=""):
        return self.admin.get(self.path + path, version="2.96", expect=200).json()

    def act(self, name, arguments=None, *, until=None):
        response = self.admin.post(f"{self.path}/action", json={name: arguments}, version="2.96")
        assert response.ok, response.text
        if until:
            self.wait_for(until)
        return response

    def wait_for(self, status):
        def arrived():
            server = self.get()["server"]
            assert server["status"] != "ERROR", server
            return (server["status"], server["OS-EXT-STS:task_state"]) == (status, None)

        eventually(arrived, f"the server to be {status}", seconds=self.patience)

    @property
    def machine(self):
        return self.lab.machines[int(self.get()["server"][HOST][-1]) - 1]

    @property
    def address(self):
        return self.get()["server"]["addresses"]["private"][0]["addr"]

    def console(self):
        return self.act("os-getConsoleOutput", {}).json()["output"]

    def says(self, text):
        return eventually(lambda: text in (said := self.console()) and said, repr(text), seconds=180)

    def counts(self):
        """What it has counted since it last booted."""
        return [int(n) for n in re.findall(r"count (\d+) cards \d", self.console().rpartition("boots:")[2])]

    def assert_counts_on(self):
        reached = eventually(self.counts)[-1]
        counts = eventually(lambda: (now := self.counts())[-1] > reached + 1 and now, "it to count on")
        assert counts == list(range(1, len(counts) + 1))

    def migrate(self):
        """Ask for a live migration, and return its id."""
        self.act("os-migrateLive", {"host": None, "block_migration": "auto"})
        return self.migrations()[0]["id"]

    def migrations(self):
        """The latest first."""
        path = f"/compute/v2.1/os-migrations?instance_uuid={self.id}"
        found = self.admin.get(path, version="2.96", expect=200).json()["migrations"]
        return sorted(found, key=lambda migration: -migration["id"])

    def wait_until_sending_memory(self, migration):
        def sending():
            assert self.migrations()[0]["status"] != "error", self.get()
            figures = self.get(f"/migrations/{migration}")["migration"]
            return 0 < (figures["memory_processed_bytes"] or 0) < figures["memory_total_bytes"]

        # First the destination may have to take the image and start a QEMU, which is as slow as a boot.
        eventually(sending, "the migration to send memory", seconds=180)

    def abort(self, migration):
        self.admin.delete(f"{self.path}/migrations/{migration}", version="2.96", expect=202)
        self.wait_for("ACTIVE")
        assert self.migrations()[0]["status"] == "cancelled"

    def lift_speed_limit(self):
        connect(self.machine.uri).lookupByUUIDString(self.id).migrateSetMaxSpeed(10_000)

    def assert_only_on(self, machine):
        assert self.machine is machine
        (other,) = set(self.lab.machines) - {machine}
        assert_nothing_left(other, self.id)
        claims = self.admin.get(f"/placement/allocations/{self.id}", expect=200).json()["allocations"]
        assert len(claims) == 1

    @property
    def boots(self):
        return int(re.findall(r"boots: (\d+)", self.console())[-1])
