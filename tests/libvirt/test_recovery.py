"""A Linux guest on Ceph outlives its real host, which a Redfish BMC fences. Run with -s to see the times."""

import base64
import re
import subprocess
import time
from itertools import groupby

import pytest

from compute.drivers.libvirt.connection import connect
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left
from tests.libvirt.fenceable import fenceable
from tests.libvirt.lab import Lab
from tests.libvirt.servers import HOST, Server, upload
from tests.libvirt.volume_cloud import cloud_with_storage

pytestmark = [pytest.mark.libvirt, pytest.mark.extended, pytest.mark.timeout(900)]

BLOCK, FIRST_BLOCK, BLOCKS = 4096, 51200, 4096
PAUSE = 0.2
WRITER = f"""
boot=$(cat /proc/sys/kernel/random/boot_id)
get() {{ dd if=/dev/vda bs={BLOCK} skip={FIRST_BLOCK} count=1 iflag=direct 2>&-; }}
put() {{ echo $number $boot | dd of=/dev/vda bs={BLOCK} seek=$(({FIRST_BLOCK} + $1)) conv=sync,fsync 2>&-; }}
while sleep {PAUSE}; do
    last=$(get | tr -d '\\0' | cut -d ' ' -f 1)
    number=$((last + 1))
    put $number && put 0 && echo "wrote $number."
done
"""
"""Each record follows the last that is on the volume, whoever wrote that. So two writers would alternate."""
WATCH_SECONDS = 30
"""After which Ceph forgets a silent client."""


@pytest.fixture(scope="module")
def lab():
    """One of its own, since its machines are changed for good."""
    lab = Lab()
    try:
        lab.start()
        yield lab
    finally:
        lab.stop()


@pytest.fixture(scope="module")
def rack(lab, ceph, tmp_path_factory):
    with fenceable(lab, ceph, tmp_path_factory.mktemp("bmc")) as (bmc, hosts):
        yield bmc, hosts


@pytest.fixture(scope="module")
def real_cloud(lab, ceph, rack):
    bmc, hosts = rack
    settings = {"CLOUDSITE_HOST_FENCE_SECONDS": "180"}  # One test has a slow BMC.
    with cloud_with_storage(lab, ceph, "--postgres", settings=settings) as cloud:
        for number in range(len(hosts)):
            node = {"name": f"bmc{number}", "driver": "redfish", "driver_info": bmc.driver_info(number)}
            cloud.admin.post("/baremetal/v1/nodes", json=node, version="1.31", expect=201)
            cloud.manage("host", "set", f"cell1-host{number + 1}", "--node", node["name"])
        yield cloud


@pytest.fixture(scope="module")
def linux_image(real_cloud, linux):
    return upload(real_cloud.admin, linux)


@pytest.fixture
def writer(real_cloud, lab, ceph, rack, linux_image):
    server = Writer(real_cloud, lab, ceph, rack[1], linux_image)
    yield server
    server.admin.delete_server(server.id)


class Writer(Server):
    """`home` is the host on which it began, and `spare` the other."""

    def __init__(self, cloud, lab, ceph, hosts, image):
        root = {"source_type": "image", "uuid": image, "destination_type": "volume", "volume_size": 1}
        mapping = [{**root, "boot_index": 0, "volume_type": "ceph", "delete_on_termination": True}]
        user_data = base64.b64encode(WRITER.encode()).decode()
        super().__init__(cloud, lab, "", "writer", user_data=user_data, block_device_mapping_v2=mapping)
        self.cloud, self._ceph = cloud, ceph
        self.home_name = self.get()["server"][HOST]
        self.home, self.spare = sorted(hosts, key=lambda host: host.machine is not self.machine)
        for host in hosts:
            host.commands.clear()
        self._earlier = cloud.sql("cell1", "select coalesce(max(id), 0) from compute_recovery")[0][0]
        self.writes_on(self.home)

    def said_on(self, host):
        """From the host's disk, since it may not answer."""
        logs = host.machine.storage.glob(f"{self.id}.*/console.0.log")
        return "".join(log.read_text(errors="replace") for log in logs)

    def confirmed_on(self, host):
        """The last record that its guest there knows to be on the volume."""
        return max(map(int, re.findall(r"wrote (\d+)\.", self.said_on(host))), default=0)

    def writes_on(self, host, records=5):
        goal = eventually(lambda: self.confirmed_on(host), "a write", 240) + records
        eventually(lambda: self.confirmed_on(host) >= goal, f"{records} more writes", 240)

    def recovery(self, *columns):
        query = f"select {', '.join(columns)} from compute_recovery where id > %s"
        rows = self.cloud.sql("cell1", query, [self._earlier])
        assert len(rows) <= 1
        return rows[0] if rows else None

    def runs_of_records(self, folder):
        """How many records each writer has put on the volume in a row. None is missing."""
        (volume,) = self.get()["server"]["os-extended-volumes:volumes_attached"]
        part = f"driver=raw,offset={(FIRST_BLOCK + 1) * BLOCK},size={BLOCKS * BLOCK}"
        source = f"file.driver=rbd,file.pool={self._ceph.access.pool},file.image=volume-{volume['id']}"
        options = f"{part},{source},file.conf={self._ceph.configuration}"
        subprocess.run(["qemu-img", "convert", "--image-opts", options, folder / "records"], check=True)
        records = re.findall(rb"(\d+) ([0-9a-f-]{36})\n", (folder / "records").read_bytes())
        assert [int(number) for number, _ in records] == list(range(1, len(records) + 1))
        return [len(list(run)) for _, run in groupby(boot for _, boot in records)]


def comes_back(writer, address, folder):
    """On the spare host, where it goes on from the last record that the old guest wrote. Says when."""
    eventually(lambda: writer.recovery("status") == ("done",), "the recovery to end", 240)
    writer.wait_for("ACTIVE")
    assert writer.home.reads_off and set(writer.home.commands) == {"ForceOff"}
    assert (writer.machine, writer.address) == (writer.spare.machine, address)
    seen = {}
    for moment, words in [("booted", "boots: 2"), ("first write", "wrote ")]:
        eventually(lambda words=words: words in writer.said_on(writer.spare), words, 240)
        seen[moment] = time.time()
    writer.writes_on(writer.spare)
    before, after = writer.runs_of_records(folder)
    assert before - writer.confirmed_on(writer.home) in (0, 1) and after >= 5
    return seen


def restore(writer, folder):
    assert writer.said_on(writer.home)
    writer.cloud.manage("host", "restore", writer.home_name)
    assert writer.home.commands[-1] == "On" and writer.spare.commands == []
    assert_nothing_left(writer.home.machine, writer.id)
    assert writer.home.machine.qemus(writer.id) == []
    writer.writes_on(writer.spare)
    assert len(writer.runs_of_records(folder)) == 2


def test_a_guest_whose_host_is_killed_comes_back_and_its_volume_never_had_two_writers(writer, tmp_path):
    address, died_at = writer.address, time.time()
    writer.home.crash()

    seen = comes_back(writer, address, tmp_path)
    columns = ("silent_since", "fenced_at", "finished_at")
    recorded = {name: at.timestamp() for name, at in zip(columns, writer.recovery(*columns), strict=True)}
    print(*(f"{name}: {at - died_at:.1f} s" for name, at in (recorded | seen).items()), sep="\n")
    restore(writer, tmp_path)


def test_a_guest_that_runs_on_while_its_host_is_cut_off_is_restarted_only_once_off_is_read(writer, tmp_path):
    home, address = writer.home, writer.address
    home.obeys.clear()
    home.cut_off()
    eventually(lambda: home.commands, "the fence to begin", 240)

    # At the worst moment the old guest has its volume again, and the workers still cannot reach it.
    home.reconnect_to_ceph()
    writer.writes_on(home, records=20)
    assert writer.recovery("status", "fenced_at") == ("fencing", None)
    assert len(home.machine.qemus(writer.id)) == 1
    assert_nothing_left(writer.spare.machine, writer.id)

    home.obeys.set()
    comes_back(writer, address, tmp_path)
    restore(writer, tmp_path)


def test_a_host_whose_libvirtd_has_died_is_not_fenced_while_ceph_hears_its_guest(writer, tmp_path):
    home = writer.home
    with home.machine.without_libvirtd():
        eventually(lambda: writer.recovery("hold") == ("witness",), "the recovery to be held", 240)
        silent_since = writer.recovery("silent_since")[0].timestamp()
        while time.time() < silent_since + 1.5 * WATCH_SECONDS:
            writer.writes_on(home)
        status, detail = writer.recovery("status", "detail")
        assert status == "held" and "Its volumes are still open" in detail

    eventually(lambda: writer.recovery("status") == ("called off",), "the host to answer", 120)
    writer.writes_on(home)
    assert connect(home.machine.uri).lookupByUUIDString(writer.id).isActive()
    assert (home.commands, writer.machine) == ([], home.machine)
    assert len(writer.runs_of_records(tmp_path)) == 1
