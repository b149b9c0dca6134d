"""A Linux guest on OVN, when parts of OVN fail. It takes minutes, so it runs only when it is named:

scripts/test tests/libvirt/ovn_faults.py -s
"""

import itertools
import socket
import struct
import threading
from contextlib import contextmanager, suppress

import libvirt
import pytest

from compute.drivers import DriverError
from compute.drivers.libvirt import host_facts
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.options import OVN_BRIDGE
from tests.kit.waiting import eventually
from tests.libvirt.on_ovn import echoes
from tests.libvirt.test_filters import checksum

pytestmark = [pytest.mark.libvirt, pytest.mark.timeout(600)]

LONGEST_GAP = 3.0
"""Seconds. docs/operate/ovn.md states it."""
STALL_PINGS = 100
"""A stall lasts for as many answers as this. That is ten seconds."""
PING_SECONDS = 0.1


@pytest.fixture
def server(server_on_ovn):
    server_on_ovn.connect().close()
    return server_on_ovn


def other_than(machine, lab):
    (other,) = set(lab.machines) - {machine}
    return other


class Pings:
    """The numbers of the pings that were answered. Counting them, a starved test sees no gap of its own."""

    def __init__(self):
        self.answered = []

    def wait_for(self, more):
        enough = len(self.answered) + more
        eventually(lambda: len(self.answered) >= enough, "pings to be answered")

    @property
    def longest_gap(self):
        return max(b - a - 1 for a, b in itertools.pairwise(sorted(self.answered))) * PING_SECONDS


@contextmanager
def pinging(server):
    pings, stop = Pings(), threading.Event()
    raw = server.ovn.outside.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
    raw.setblocking(False)

    def ping():
        for number in itertools.takewhile(lambda _: not stop.wait(PING_SECONDS), itertools.count()):
            rest = struct.pack("!HH", 1, number)
            raw.sendto(b"\x08\x00" + checksum(b"\x08\x00" + rest) + rest, (server.floating_ip, 0))
            with suppress(BlockingIOError):
                while reply := raw.recv(100)[20:]:
                    if reply[0] == 0:
                        pings.answered.append(int.from_bytes(reply[6:8]))

    thread = threading.Thread(target=ping)
    thread.start()
    try:
        pings.wait_for(3)
        yield pings
        pings.wait_for(10)
    finally:
        stop.set()
        thread.join()


@contextmanager
def frozen(program):
    program.freeze()
    try:
        yield
    finally:
        program.thaw()


@pytest.mark.parametrize("slow", ["the destination's controller", "ovn-northd"])
def test_a_migration_waits_for_a_slow_part_of_ovn_and_few_pings_are_lost(server, lab, chassis_lab, slow):
    source = server.machine
    destination = other_than(source, lab)
    stall = (
        frozen(chassis_lab.central.northd)
        if slow == "ovn-northd"
        else chassis_lab.chassis[destination].stalled()
    )
    with pinging(server) as pings:
        with stall:
            server.migrate()
            pings.wait_for(STALL_PINGS)
            assert server.migrations()[0]["status"] == "preparing"
        server.wait_for("ACTIVE")
        assert server.machine is destination
        server.assert_bound_only_to(destination)
    print(f"\nThe longest gap, with {slow} slow: {pings.longest_gap:.1f} s")
    assert pings.longest_gap <= LONGEST_GAP


@pytest.mark.parametrize("how", ["stopped", "frozen"])
def test_a_migration_is_aborted_while_ovn_is_down_and_traffic_flows(server, chassis_lab, how):
    source, connection, central = server.machine, server.connect(), chassis_lab.central
    with central.north.outage(how), central.south.outage(how):
        migration = server.migrate()
        eventually(lambda: server.migrations()[0]["status"] == "preparing")
        server.abort(migration)
        assert echoes(connection)
    server.assert_only_on(source)
    server.assert_bound_only_to(source)


def test_a_running_migration_that_is_aborted_leaves_the_port_on_its_source(server):
    source, connection = server.machine, server.connect()
    domain = connect(source.uri).lookupByUUIDString(server.id)
    migration = server.migrate()

    def is_held_back():
        domain.migrateSetMaxSpeed(1)
        return domain.jobStats().get("memory_processed")

    eventually(is_held_back, "the migration to send memory")
    domain.migrateSetMaxSpeed(1)
    assert echoes(connection)
    server.abort(migration)
    server.assert_bound_only_to(source)
    assert echoes(connection)


def test_a_guest_is_reached_again_after_a_cold_migration_and_its_revert(server, lab):
    source = server.machine
    for action, status, machine in [
        ("migrate", "VERIFY_RESIZE", other_than(source, lab)),
        ("revertResize", "ACTIVE", source),
    ]:
        server.act(action, until=status)
        assert server.machine is machine and echoes(server.connect())
    server.assert_bound_only_to(source)


def test_a_new_guest_stays_paused_until_its_controller_has_its_port(server, lab, chassis_lab):
    admin, machine = server.admin, lab.machines[0]

    def state():
        with suppress(DriverError):
            return connect(machine.uri).lookupByUUIDString(new).state()

    with chassis_lab.chassis[machine].stalled():
        new = admin.boot(
            flavor="small", host="cell1-host1", networks=[{"uuid": server.port["network_id"]}], wait=False
        )
        eventually(lambda: state() == [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_USER])
        admin.wait_for_status(new, "BUILD")
    admin.wait_for_status(new, "ACTIVE")
    assert state()[0] == libvirt.VIR_DOMAIN_RUNNING
    admin.delete_server(new)


def test_a_host_that_lacks_the_bridge_says_so_and_keeps_no_probe(lab, chassis_lab, set_option):
    uri = lab.machines[0].uri
    host_facts.check_open_vswitch(uri)
    set_option(OVN_BRIDGE, "br-absent")
    with pytest.raises(DriverError, match="cannot plug a guest into the Open vSwitch bridge br-absent"):
        host_facts.check_open_vswitch(uri)
    assert not any("probe" in domain.name() for domain in connect(uri).listAllDomains())
