"""Live migrations of a real guest that writes to its memory faster than the link carries it."""

import libvirt
import pytest

from cloudsite.core.policy import SYSTEM
from compute.actions.hosts import change_host
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.options import MIGRATION_SPEED
from compute.workflows.guest_sync import SyncGuests
from compute.workflows.live_migration import PERMIT_POST_COPY, STALL_LIMIT
from tests.images.building import uploaded
from tests.kit.compute import act, compute, record, show
from tests.kit.hosts import enter_worker
from tests.kit.migrations import abort, latest, migrate, path_of
from tests.kit.operations import failing_on_surprises, run_operations, run_step, unfinished
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left

pytestmark = [pytest.mark.libvirt, pytest.mark.extended]

_FROM = 2 * 2**20
_PROGRAM = bytes.fromhex(
    "fa 31c0 8ed8 0f0116497c"  # cli; xor ax, ax; mov ds, ax; lgdt [gdt]
    "0f20c0 40 0f22c0 ea167c0800"  # Into protected mode.
    "66b81000 8ed8 66baf803 31db"  # mov ds, 16; mov dx, COM1; xor ebx, ebx
    "bf00002000"  # round: mov edi, _FROM
    "391f 751a ff07"  # page: cmp [edi], ebx; jne wrong; inc dword [edi]
    "81c700100000 3b3d617c0000 72ec"  # add edi, 4096; cmp edi, [end]; jb page
    "43 84db 75e2 b02e ee ebdd"  # inc ebx; say "." once in 256 rounds; jmp round
    "b021 ee f4"  # wrong: say "!"; hlt
    "1700 497c0000 0000 ffff0000009acf00 ffff00000092cf00"  # gdt; `end` follows.
)
"""It counts in every page, and stops if one is not as it left it."""


class Busy:
    """A server on real1."""

    def __init__(self, admin, lab, id):
        self.admin, self.lab, self.id = admin, lab, id

    def domain(self, host):
        return connect(self.lab.machine(host).uri).lookupByUUIDString(self.id)

    def said(self):
        return act(self.admin, self.id, "os-getConsoleOutput", {}, status=200, run=False).json()["output"]

    def work_until(self, condition, what):
        def look():
            with failing_on_surprises():
                for operation in unfinished(subject=self.id):
                    run_step(operation)
            return condition()

        eventually(look, what, seconds=120)

    def go_round(self):
        """Begin a migration, and see it through to where it sends pages that it has sent before."""
        migrate(self.admin, self.id)

        def is_repeating():
            return self.domain("real1").jobStats().get("memory_iteration", 0) > 1

        self.work_until(is_repeating, "a second pass")

    def ending(self):
        self.work_until(lambda: not unfinished(subject=self.id), "the migration to end")
        return latest(self.id)

    def assert_runs_only_on(self, host):
        assert (record(self.id).status, record(self.id).host) == ("ACTIVE", host)
        before = self.said()
        assert "!" not in eventually(lambda: (now := self.said()) != before and now, "it to count on")
        assert_nothing_left(self.lab.machine("real2" if host == "real1" else "real1"), self.id)

    def switch(self):
        """Force a migration into a post-copy that is slow enough to be interrupted."""
        migration = migrate(self.admin, self.id)
        self.work_until(lambda: latest(self.id).memory_processed, "it to send memory")
        self.domain("real1").migrateSetMaxSpeed(1, libvirt.VIR_DOMAIN_MIGRATE_MAX_SPEED_POSTCOPY)
        compute(self.admin).post(f"{path_of(migration)}/action", {"force_complete": None}, status=202)
        switched = [libvirt.VIR_DOMAIN_RUNNING, libvirt.VIR_DOMAIN_RUNNING_POSTCOPY]
        self.work_until(lambda: self.domain("real2").state() == switched, "the switch")
        return migration


@pytest.fixture
def busy(real_hosts, lab, admin, boot_anywhere, set_option):
    def boot(mebibytes, speed):
        set_option(MIGRATION_SPEED, speed)
        enter_worker()
        sector = (_PROGRAM + (_FROM + mebibytes * 2**20).to_bytes(4, "little")).ljust(
            510, b"\0"
        ) + b"\x55\xaa"
        image = uploaded(admin.under("/image/v2"), sector.ljust(2**20, b"\0"))["id"]
        size = {"name": "busy", "id": "busy", "vcpus": 1, "ram": 128, "disk": 1}
        compute(admin).post("/flavors", {"flavor": size}, status=200)
        id = boot_anywhere(admin, imageRef=image, flavorRef="busy", host="real1", networks="none")
        server = Busy(admin, lab, id)
        eventually(lambda: "." in server.said(), "it to count")
        return server

    return boot


def test_a_guest_that_never_converges_is_given_up_and_runs_on(busy, admin, set_option):
    server = busy(32, speed=16)
    server.go_round()
    set_option(STALL_LIMIT, 1)
    migration = server.ending()
    assert (migration.status, migration.error) == ("cancelled", "It made no progress for 1 s.")
    assert migration.memory_processed > 16 * 2**20
    server.assert_runs_only_on("real1")


def test_a_busy_guest_is_slowed_and_goes_to_the_address_for_migration(busy, admin, lab):
    server, destination, seen = busy(24, speed=32), lab.machine("real2"), set()
    change_host(SYSTEM, "real2", {"migration_address": "192.0.2.102"})

    def slowed():
        seen.update(destination.run("ss", "--tcp", "--numeric", "--no-header").split())
        return server.domain("real1").jobStats().get("auto_converge_throttle")

    destination.run("ip", "address", "add", "192.0.2.102/24", "dev", "br0")
    try:
        migrate(admin, server.id)
        server.work_until(slowed, "the guest to be slowed")
        server.domain("real1").migrateSetMaxSpeed(10_000)  # Emulated, it outruns this link even so.
        migration = server.ending()
    finally:
        destination.run("ip", "address", "delete", "192.0.2.102/24", "dev", "br0")
    assert (migration.status, migration.forced) == ("completed", False)
    assert any("192.0.2.102" in word for word in seen)
    server.assert_runs_only_on("real2")


@pytest.fixture(scope="class")
def able_destination(lab):
    """A destination needs userfaultfd. The setting that gives it to all users is the whole machine's."""
    machine = lab.machine("real2")
    settings = machine.folder / "etc/libvirt/qemu.conf"
    usual = settings.read_text()
    settings.write_text(f'{usual}\nuser = "root"\ngroup = "root"\n')
    try:
        machine.reboot()
        lab.machine("real1").run("ip", "neighbour", "flush", "all")  # It came back with another MAC address.
        yield
    finally:
        settings.write_text(usual)
        machine.reboot()


@pytest.mark.timeout(400)
@pytest.mark.usefixtures("able_destination")
class TestPostCopy:
    @pytest.fixture(autouse=True)
    def permitted(self, set_option):
        set_option(PERMIT_POST_COPY, True)

    def test_a_guest_that_never_converges_arrives_with_all_its_memory(self, busy, admin, set_option):
        server = busy(32, speed=16)
        server.go_round()
        set_option(STALL_LIMIT, 5)
        migration = server.ending()
        assert (migration.status, migration.post_copy) == ("completed", True)
        server.assert_runs_only_on("real2")

    def test_an_abort_is_refused_and_a_broken_link_is_mended(self, busy, admin):
        server = busy(16, speed=1)
        abort(admin, server.switch(), status=409)
        server.domain("real1").abortJobFlags(libvirt.VIR_DOMAIN_ABORT_JOB_POSTCOPY)
        cut_off = [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_POSTCOPY_FAILED]
        eventually(lambda: server.domain("real1").state() == cut_off, "the link to break")
        assert server.ending().status == "completed"
        server.assert_runs_only_on("real2")

    @pytest.mark.parametrize("host", ["real1", "real2"])
    def test_a_qemu_that_dies_costs_the_memory_and_not_the_disks(self, busy, admin, lab, host):
        server = busy(64, speed=1)
        server.switch()
        assert lab.machine(host).crash(server.id)
        assert server.ending().status == "error"
        assert "lost its memory" in show(admin, server.id)["fault"]["message"]
        act(admin, server.id, "reboot", {"type": "HARD"})
        if host == "real1":  # Its libvirtd will not let go of the dead guest.
            lab.machine(host).reboot()
            SyncGuests.start_on("cell1", host)
            run_operations()
        server.assert_runs_only_on("real2")
