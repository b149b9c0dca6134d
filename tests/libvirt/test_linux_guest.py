"""A Linux guest on `up --postgres --libvirt`, driven over HTTP. The tests share the cloud and the guest."""

import base64
from xml.etree.ElementTree import fromstring

import pytest

from compute.drivers.libvirt.connection import connect
from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left
from tests.libvirt.lab import GATEWAY, LIBVIRT_GUESTS
from tests.libvirt.servers import HOST, Server, upload

pytestmark = [pytest.mark.libvirt, pytest.mark.long, pytest.mark.timeout(600)]

SETTINGS = {
    "CLOUDSITE_LIBVIRT_MIGRATION_SPEED": "1",  # So that a migration runs until a test lets it go.
    "CLOUDSITE_SURVEY_INTERVAL": "1",
    "CLOUDSITE_SECURITY_RULES_SECONDS": "0.3",
    "CLOUDSITE_LEASE_SECONDS": "4",
    "CLOUDSITE_CELL_TIMEOUT": "20",  # A busy machine must not look like an outage.
    "CLOUDSITE_HOST_TIMEOUT_SECONDS": "20",
    "CLOUDSITE_RESTART_GUESTS_AFTER_HOST_REBOOT": "true",
}
ECHO_REQUEST = 8
SHUTDOWN = 4
NAME = "</name><a b='c'> & \"../guest\""
# It powers itself off when anyone connects to port 9, and takes an address that is not its own.
USER_DATA = """
echo "user data ran"
(nc -l -p 9 && poweroff -f) &
ip address add 10.0.200.200/16 dev eth0
"""


@pytest.fixture(scope="module")
def real_cloud(lab, tmp_path_factory):
    first, second = lab.machines
    options = ("--postgres", "--cells=1", f"--libvirt={first.uri}")
    with LiveCloud(tmp_path_factory.mktemp("libvirt") / "cloud", *options, settings=SETTINGS) as cloud:
        cloud.manage("host", "add", "cell1-host2", "--cell=cell1", f"--libvirt={second.uri}")
        for name, ram, vcpus, disk in [("small", 128, 1, 1), ("larger", 160, 2, 2)]:
            flavor = {"id": name, "name": name, "ram": ram, "vcpus": vcpus, "disk": disk}
            cloud.admin.post("/compute/v2.1/flavors", json={"flavor": flavor}, expect=200)
        yield cloud


@pytest.fixture(scope="module")
def server(real_cloud, lab, linux):
    admin = real_cloud.admin
    image = upload(admin, linux)
    user_data = base64.b64encode(USER_DATA.encode()).decode()
    server = Server(real_cloud, lab, image, NAME, metadata={"colour": "teal"}, user_data=user_data)
    server.says("count 1 ")
    yield server
    admin.delete_server(server.id)
    for machine in lab.machines:
        assert_nothing_left(machine, server.id)


@pytest.fixture
def allow(real_cloud):
    """Add a rule to the default group for the length of a test. Returns a function that takes it away."""
    admin, path, added = real_cloud.admin, "/network/v2.0/security-group-rules", []

    def allow(**fields):
        groups = admin.get(f"/network/v2.0/security-groups?name=default&project_id={admin.project_id}").json()
        rule = {"security_group_id": groups["security_groups"][0]["id"], "direction": "ingress", **fields}
        made = admin.post(path, json={"security_group_rule": rule}, expect=201).json()["security_group_rule"]
        added.append(f"{path}/{made['id']}")
        return lambda: admin.delete(f"{path}/{made['id']}", expect=204)

    yield allow
    for rule in added:
        admin.delete(rule)


def test_up_has_the_real_host_and_no_simulated_one(real_cloud):
    assert "It has no KVM" in real_cloud.output and "simulated" not in real_cloud.output
    hosts = real_cloud.admin.get("/cloudsite/v1/hosts", expect=200).json()["hosts"]
    assert [(host["driver"], host["state"]) for host in hosts] == [("libvirt", "up")] * 2


def test_the_guest_configures_itself_from_its_config_drive(server):
    said = server.says("user data ran")
    assert "colour: teal" in said and "disk: 1 GiB" in said
    assert f"hostname: {server.get()['server']['OS-EXT-SRV-ATTR:hostname']}" in said
    description = fromstring(connect(server.machine.uri).lookupByUUIDString(server.id).XMLDesc())
    assert description.find("metadata/*").get("name") == NAME


def test_only_what_its_security_groups_allow_reaches_the_guest(server, lab, allow):
    address = server.address
    allow(protocol="icmp", remote_ip_prefix="10.0.9.0/24")
    allow(protocol="tcp", port_range_min=80, port_range_max=80)
    eventually(lambda: lab.connects(address, 80), "port 80 to open")
    assert not lab.connects(address, 81)
    assert not lab.pings(address)

    forbid = allow(protocol="icmp", port_range_min=ECHO_REQUEST, remote_ip_prefix=f"{GATEWAY}/32")
    eventually(lambda: lab.pings(address), "the guest to answer a ping")
    assert not lab.pings("10.0.200.200")
    forbid()
    eventually(lambda: not lab.pings(address), "the guest to stop answering")


def test_the_guest_counts_on_after_a_pause_and_a_suspension(server):
    server.act("pause", until="PAUSED")
    server.act("unpause", until="ACTIVE")
    server.act("suspend", until="SUSPENDED")
    server.act("resume", until="ACTIVE")
    server.assert_counts_on()


def test_a_live_migration_leaves_the_counter_unbroken_and_the_rules_in_force(server, lab, allow):
    source, address = server.machine, server.address
    allow(protocol="icmp")
    forbid = allow(protocol="tcp", port_range_min=80, port_range_max=80)
    eventually(lambda: lab.connects(address, 80), "port 80 to open")
    server.wait_until_sending_memory(server.migrate())
    forbid()
    eventually(lambda: not lab.connects(address, 80), "port 80 to close")
    for machine in lab.machines:
        filters = connect(machine.uri).listAllNWFilters
        eventually(lambda: not any("dstportstart='80'" in each.XMLDesc() for each in filters()))  # noqa: B023
    assert server.migrations()[0]["status"] == "running"
    server.lift_speed_limit()
    server.wait_for("ACTIVE")

    assert server.machine is not source
    server.assert_only_on(server.machine)
    server.assert_counts_on()
    eventually(lambda: lab.pings(address), "the guest to answer a ping")
    assert not lab.connects(address, 81)


def test_a_queued_migration_and_a_running_one_are_aborted(server, real_cloud, lab):
    source, (hello,) = server.machine, server.admin.get("/image/v2/images?name=hello").json()["images"]
    waiting = Server(
        real_cloud, lab, hello["id"], "waiting", host=server.get()["server"][HOST], networks="none"
    )
    running = server.migrate()
    server.wait_until_sending_memory(running)
    queued = waiting.migrate()
    eventually(lambda: waiting.migrations()[0]["status"] == "queued")

    waiting.abort(queued)
    waiting.assert_only_on(source)
    server.admin.delete_server(waiting.id)
    assert server.migrations()[0]["status"] == "running"

    server.abort(running)
    server.assert_only_on(source)
    server.assert_counts_on()


def test_a_migration_outlives_its_worker_and_another_forces_it_to_complete(server, real_cloud):
    source = server.machine
    with real_cloud.outage("stop", "worker1", "worker2"), real_cloud.worker("doomed") as worker:
        migration = server.migrate()
        server.wait_until_sending_memory(migration)
        worker.kill()
    force = f"{server.path}/migrations/{migration}/action"
    server.admin.post(force, json={"force_complete": None}, version="2.96", expect=202)
    server.wait_for("ACTIVE")

    assert server.migrations()[0]["status"] == "completed"
    assert server.machine is not source
    server.assert_only_on(server.machine)
    server.assert_counts_on()


def test_a_stop_is_graceful_and_a_start_finds_the_same_disk(server):
    boots, goodbyes = server.boots, server.console().count("goodbye")
    server.act("os-stop", until="SHUTOFF")
    assert server.console().count("goodbye") == goodbyes + 1
    server.act("os-start", until="ACTIVE")
    server.says(f"boots: {boots + 1}")


@pytest.mark.extended
def test_a_hosts_shutdown_lets_the_guest_say_goodbye_and_it_comes_back_with_the_host(server):
    machine, boots, goodbyes = server.machine, server.boots, server.console().count("goodbye")
    server.assert_counts_on()
    machine.stop_guests(seconds=120)
    assert server.console().count("goodbye") == goodbyes + 1
    eventually(lambda: server.get()["server"]["OS-EXT-STS:power_state"] == SHUTDOWN, "a sync to see it")
    machine.reboot()
    machine.inside(LIBVIRT_GUESTS, "start")
    # Until the host is seen to be back, a request for the console's log gets 503.
    eventually(lambda: server.get()["server"]["OS-EXT-STS:power_state"] != SHUTDOWN, "it to be started")
    server.says(f"boots: {boots + 1}")
    server.wait_for("ACTIVE")


def test_a_guest_that_shuts_itself_down_is_shut_off_and_stays_so(server, lab, allow):
    boots, address = server.boots, server.address
    allow(protocol="tcp", port_range_min=9, port_range_max=9)
    eventually(lambda: lab.connects(address, 9), "the guest to take the hint")
    server.wait_for("SHUTOFF")
    server.act("reboot", {"type": "HARD"}, until="ACTIVE")
    server.says(f"boots: {boots + 1}")


def test_an_interface_is_plugged_into_the_running_guest_and_taken_out(server):
    def cards():
        return server.console().rpartition("cards ")[2][:1]

    (network,) = server.admin.get("/network/v2.0/networks?name=private").json()["networks"]
    path, body = f"{server.path}/os-interface", {"interfaceAttachment": {"net_id": network["id"]}}
    port = server.admin.post(path, json=body, expect=200).json()["interfaceAttachment"]["port_id"]
    eventually(lambda: cards() == "2", "the guest to see a second card")
    server.wait_for("ACTIVE")
    server.admin.delete(f"{path}/{port}", expect=202)
    eventually(lambda: cards() == "1", "the guest to give the card up")
    server.wait_for("ACTIVE")


def test_a_resize_keeps_what_the_guest_wrote_and_gives_it_more(server):
    boots = server.boots
    server.act("resize", {"flavorRef": "larger"}, until="VERIFY_RESIZE")
    said = server.says(f"boots: {boots + 1}")
    assert "cpus: 2" in said and "disk: 2 GiB" in said
    server.act("confirmResize", until="ACTIVE")
    server.assert_only_on(server.machine)
