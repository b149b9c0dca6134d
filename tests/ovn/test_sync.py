"""The sync, on real OVSDB servers: what reaches the northbound database, whatever goes wrong on the way."""

import random
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
from django.db.models.functions import Now

from cloudsite.audit.queries.report import audit
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import CloudError
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.core.policy import SYSTEM
from cloudsite.network import backend, service
from cloudsite.network.drivers.ovn.errors import Outdated
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.drivers.ovn.rows import COLUMNS, NOWHERE
from cloudsite.network.models import Change, Chassis, OvnHost, Port
from cloudsite.network.seed import seed
from cloudsite.network.store import bindings, changes, ovn_state
from cloudsite.network.workflows import link, rounds
from cloudsite.network.workflows import sync as reconciler
from tests.crashes.playing import EXHAUSTIVE, Killed
from tests.kit.compute import record
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually
from tests.network.building import Neutron
from tests.ovn.central import Central, run
from tests.ovn.random_requests import RandomTenant
from tests.ovn.syncing import another_worker, differences, one_round, sync
from tests.production.test_metrics import scrape

SECRET = 'se"cret && 1'


@pytest.fixture
def neutron(ovn, member):
    return Neutron(member)


@pytest.fixture
def scene(neutron, admin):
    """A port behind a router, with a floating IP, all in OVN."""
    text = {"name": SECRET, "description": SECRET}
    outside = Neutron(admin).external()
    subnet = neutron.subnet(network=neutron.create("network", **text), **text)
    group = neutron.create("security_group", **text)
    port = neutron.port(subnet, security_groups=[group["id"]], **text)
    router = neutron.router(outside, subnet, **text)
    floating = neutron.floating_ip(outside, port, description=SECRET)
    settle()
    return SimpleNamespace(**locals())


def settle():
    """Apply the changes, and then compare the rows that this wrote."""
    sync()
    one_round()


def dump(ovn):
    """Every row, without what OVN itself writes."""
    results = ovn.north.transact(*({"op": "select", "table": table, "where": []} for table in COLUMNS))
    rows = (row for result in results for row in result["rows"])
    return {row["_uuid"][1]: {k: v for k, v in row.items() if k not in ("_version", "up")} for row in rows}


def switch_ports(ovn):
    return {row["name"]: row for row in ovn.north.rows("Logical_Switch_Port")}


def floating_nat(ovn):
    rows = ovn.north.rows("NAT")
    return [(row["external_ip"], row["logical_ip"]) for row in rows if row["type"] == "dnat_and_snat"]


def drift():
    state = ovn_state.state()
    return state.drift_found, state.drift_repaired


def add_chassis(ovn, number, physical="physnet1", offers="enable-chassis-as-gw"):
    name = f"chassis{number}"
    settings = (
        f'other_config:ovn-bridge-mappings="{physical}:br-ex"',
        f"other_config:ovn-cms-options={offers}",
    )
    ovn.sbctl("chassis-add", name, "geneve", f"192.0.2.{number}", "--", "set", "Chassis", name, *settings)


def mirrored(*names):
    def agrees():
        sync()
        return set(Chassis.objects.values_list("name", flat=True)) == set(names)

    eventually(agrees, "the chassis to be mirrored")


def late_write(monkeypatch, meanwhile):
    """A worker freezes just before its write, while another does `meanwhile`. Returns what it then sent.

    It dies once OVN has answered, so that it cannot mend what it did.
    """

    def write(north, token, operations, plain=Northbound.write):
        monkeypatch.setattr(Northbound, "write", plain)
        with another_worker():
            meanwhile()
        sent.extend(operations)
        with pytest.raises(Outdated):
            plain(north, token, operations)
        raise Killed

    sent = []
    monkeypatch.setattr(Northbound, "write", write)
    with pytest.raises(Killed):
        one_round()
    return sent


def test_every_row_is_marked_and_has_no_text_of_a_user(ovn, scene):
    assert "cret" not in str(dump(ovn))
    marks = [row["external_ids"] for table in COLUMNS for row in ovn.north.rows(table)]
    assert {each["cloudsite:cloud"] for each in marks} == {str(ovn_state.cloud_id())}
    assert f"floatingip/{scene.floating['id']}" in {each["cloudsite:resource"] for each in marks}
    ports = Port.objects.exclude(device_owner="network:floatingip").values_list("pk", flat=True)
    assert switch_ports(ovn).keys() == {*map(str, ports), f"provnet-{scene.outside['id']}"}


def test_a_port_that_one_worker_made_and_another_fails_to_delete_is_not_left(ovn, neutron, set_option):
    port = neutron.port(neutron.subnet())
    sync()
    set_option(backend.OVN_TIMEOUT, 0.3)
    neutron.delete("port", port)
    with ovn.north.outage("stopped"), another_worker():
        one_round()
    set_option(backend.OVN_TIMEOUT, "")
    assert (port["id"] in switch_ports(ovn), service.is_applied([port["id"]])) == (True, False)
    sync()
    assert (switch_ports(ovn), service.is_applied([port["id"]])) == ({}, True)


def test_a_frozen_workers_create_does_not_follow_the_delete(ovn, neutron, monkeypatch):
    subnet = neutron.subnet()
    neutron.port(subnet)
    settle()
    before, port = dump(ovn), neutron.port(subnet)

    def delete_it():
        neutron.delete("port", port)
        sync()  # It has nothing to write.

    late = late_write(monkeypatch, delete_it)
    assert port["id"] in str(late) and dump(ovn) == before


def test_a_floating_ip_that_changes_hands_leaves_no_nat_of_its_first_holder(
    ovn, scene, admin, stranger, monkeypatch
):
    neutron, other, address = scene.neutron, Neutron(stranger), scene.floating["floating_ip_address"]
    for number in range(5):
        neutron.update("floatingip", scene.floating, description=str(number))
        sync()
    assert floating_nat(ovn) == [(address, "192.168.0.2")]
    theirs = other.subnet("10.9.0.0/24")
    other.router(scene.outside, theirs)
    their_port = other.port(theirs)
    neutron.update("floatingip", scene.floating, port_id=None)
    sync()

    def hand_it_over():
        neutron.delete("floatingip", scene.floating)
        owner = {"project_id": other.project_id, "floating_ip_address": address}
        Neutron(admin).floating_ip(scene.outside, their_port, **owner)
        sync()

    neutron.update("floatingip", scene.floating, port_id=scene.port["id"])
    assert "192.168.0.2" in str(late_write(monkeypatch, hand_it_over))
    assert floating_nat(ovn) == [(address, "10.9.0.2")]


@pytest.mark.parametrize("first", ["the switch", "the discard"])
def test_a_migration_ends_on_the_destination_alone_whichever_write_is_first(ovn, neutron, monkeypatch, first):
    OvnHost.objects.bulk_create(OvnHost(host=name, chassis=f"chassis-{name}") for name in ("a", "b"))
    port = neutron.port(neutron.subnet())
    ports = Port.objects.filter(pk=port["id"])

    def options():
        sync()
        return switch_ports(ovn)[port["id"]]["options"]

    bindings.move(ports, "a")
    assert options() == {"requested-chassis": "chassis-a"}
    bindings.prepare(ports, "b")
    assert options() == {"requested-chassis": "chassis-a,chassis-b", "activation-strategy": "rarp"}
    bindings.switch(ports, "b")
    if first == "the switch":
        assert options()["requested-chassis"] == "chassis-b,chassis-a"
        bindings.move(ports, "b")
    else:
        assert "chassis-b,chassis-a" in str(
            late_write(monkeypatch, lambda: (bindings.move(ports, "b"), sync()))
        )
        assert not Change.objects.exists()
    assert options() == {"requested-chassis": "chassis-b"}


def test_a_port_is_active_while_ovn_says_that_it_is_up_unless_its_host_is_not_in_ovn(ovn, scene):
    def status(port):
        sync()
        return Port.objects.get(pk=port["id"]).status

    port, outsider = scene.port, scene.neutron.port(scene.subnet)
    bindings.move(Port.objects.filter(pk=outsider["id"]), "bridged")
    add_chassis(ovn, 1)
    mirrored("chassis1")
    ovn.nbctl("--wait=sb", "sync")
    assert (status(port), status(outsider)) == ("DOWN", "ACTIVE")
    assert switch_ports(ovn)[outsider["id"]]["options"] == {"requested-chassis": NOWHERE}
    assert set(Port.objects.exclude(router_ports=None).values_list("status", flat=True)) == {"ACTIVE"}

    ovn.sbctl("lsp-bind", port["id"], "chassis1", "--", "set", "Port_Binding", port["id"], "up=true")
    eventually(lambda: unfinished(reconcilers=True, kind=changes.SYNC, run_at__lte=Now()), "a wake", 4)
    eventually(lambda: status(port) == "ACTIVE", "the port to be up")
    bindings.move(Port.objects.filter(pk=outsider["id"]), "")
    ovn.sbctl("lsp-unbind", port["id"], "--", "set", "Port_Binding", port["id"], "up=false")
    eventually(lambda: status(port) == "DOWN", "the port to be down")
    assert (status(outsider), drift()) == ("DOWN", (0, 0))


def test_gateways_follow_the_chassis_and_the_mirror_outlasts_the_southbound_database(ovn, scene, set_option):
    def gateways():
        return {row["chassis_name"]: row["priority"] for row in ovn.north.rows("Gateway_Chassis")}

    assert gateways().keys() == {NOWHERE}
    add_chassis(ovn, 1), add_chassis(ovn, 2), add_chassis(ovn, 3, "other"), add_chassis(ovn, 4, offers="none")
    mirrored("chassis1", "chassis2", "chassis3", "chassis4")
    assert (gateways().keys(), set(gateways().values())) == ({"chassis1", "chassis2"}, {5, 4})
    ovn.sbctl("chassis-del", "chassis2")
    mirrored("chassis1", "chassis3", "chassis4")
    assert gateways() == {"chassis1": 5}
    set_option(backend.OVN_TIMEOUT, 0.3)
    with ovn.south.outage("stopped"):
        port = scene.neutron.port(scene.subnet)
        sync()
        assert [gap.name for gap in audit(SYSTEM).unchecked] == ["southbound"]
    assert (Chassis.objects.count(), gateways(), port["id"] in switch_ports(ovn)) == (
        3,
        {"chassis1": 5},
        True,
    )


@pytest.mark.parametrize("how", ["frozen", "stopped"])
def test_changes_wait_while_ovn_does_not_answer(ovn, neutron, admin, set_option, how):
    set_option(backend.OVN_TIMEOUT, 0.3)
    subnet = neutron.subnet()
    eventually(lambda: sync() or not ovn_state.state().southbound_error, "both databases to answer")
    with ovn.north.outage(how):
        kept, dropped = neutron.port(subnet), neutron.port(subnet)
        one_round()  # A frozen server gets this write, and commits it when it wakes.
        neutron.delete("port", dropped)
        one_round()
        report, metrics = audit(SYSTEM), scrape(admin)
        assert [gap.name for gap in report.unchecked] == ["northbound"]
        assert report.ovn.backlog == metrics["cloudsite_ovn_backlog",] == Change.objects.count() > 0
        assert metrics["cloudsite_ovn_backlog_seconds",] > 0
        assert (metrics["cloudsite_ovn_up", "northbound"], metrics["cloudsite_ovn_up", "southbound"]) == (
            0,
            1,
        )
    sync()
    assert (switch_ports(ovn).keys(), audit(SYSTEM).unchecked) == ({kept["id"]}, [])


def test_whatever_is_lost_or_changed_is_put_right_by_whichever_worker_is_next(ovn, scene, admin):
    port, group = scene.port["id"], f"pg_{scene.group['id'].replace('-', '')}"
    other_group = scene.neutron.create("security_group")["id"].replace("-", "")
    with another_worker():
        settle()
    settle()
    right, uuid = dump(ovn), switch_ports(ovn)[port]["_uuid"]
    assert drift() == (0, 0), "The workers took each other's writes for drift."
    strip = [
        {"op": "update", "table": name, "where": [], "row": {"external_ids": ["map", []]}} for name in COLUMNS
    ]
    harms = {
        "a port is lost": lambda: ovn.nbctl("lsp-del", port),
        "its port security is lost": lambda: ovn.nbctl("lsp-set-port-security", port),
        "a switch is lost": lambda: ovn.nbctl("ls-del", f"cloudsite-{scene.subnet['network_id']}"),
        "a group is lost": lambda: ovn.nbctl("pg-del", group),
        "a group's rules are lost": lambda: ovn.nbctl("acl-del", group),
        "a port leaves a group": lambda: ovn.nbctl("clear", "Port_Group", group, "ports"),
        "a port joins a group": lambda: ovn.nbctl("add", "Port_Group", f"pg_{other_group}", "ports", uuid),
        "DHCP is lost": lambda: ovn.nbctl("--all", "destroy", "DHCP_Options"),
        "NAT is lost": lambda: ovn.nbctl("lr-nat-del", f"cloudsite-{scene.router['id']}"),
        "the marks are stripped": lambda: ovn.north.transact(*strip),
        "everything is lost": ovn.empty,
    }
    for name, harm in harms.items():
        found, _ = drift()
        harm()
        one_round()
        assert dump(ovn) == right, name
        assert drift()[0] == drift()[1] > found, name
    ovn.north.transact(*strip)
    with another_worker():  # It has never seen the marks.
        one_round()
    assert dump(ovn) == right
    ovn.north.wipe()
    eventually(lambda: one_round() or dump(ovn) == right, "a new database to be filled")
    assert scrape(admin)["cloudsite_ovn_drift_repaired_total",] == drift()[1]


def test_a_database_that_was_restored_with_new_uuids_is_taken_over(ovn, scene):
    right, backup = dump(ovn), ovn.folder / "backup"
    run("sh", "-c", f"ovsdb-client backup {ovn.nb} >{backup} && ovsdb-client restore {ovn.nb} <{backup}")
    assert not right.keys() & dump(ovn).keys()
    one_round()
    assert dump(ovn) == right


def test_an_idle_round_reads_no_resource_and_writes_nothing_to_ovn(ovn, cloud, scene):
    ovn.nbctl("--wait=sb", "sync")
    settle()
    fence = ovn.north.rows("Address_Set")
    with cloud.queries() as sent:
        one_round()
    assert not [sql for sql in sent if "network_port" in sql or "network_network" in sql]
    assert ovn.north.rows("Address_Set") == fence


def test_a_batch_costs_the_same_queries_for_any_number_of_ports_and_sends_no_others(
    ovn, cloud, neutron, monkeypatch
):
    def cost(count):
        body = {"ports": [{"network_id": subnet["network_id"]}] * count}
        neutron.api.post("/ports", body, status=201)
        with cloud.queries() as sent:
            one_round(upkeep=False)
        return len([sql for sql in sent if "network_" in sql]), len(str(writes[-1]))

    def write(north, token, operations, plain=Northbound.write):
        writes.append(operations)
        plain(north, token, operations)

    subnet, writes = neutron.subnet(), []
    neutron.port(subnet)
    settle()
    monkeypatch.setattr(rounds.Round, "_mirror_chassis", lambda _: None)
    monkeypatch.setattr(rounds.Round, "_follow_statuses", lambda _: None)
    monkeypatch.setattr(Northbound, "write", write)
    first, many, last = cost(1), cost(20), cost(1)
    assert first[0] == many[0] and last[1] <= first[1] + 4  # Its address is longer.


def test_dependents_that_do_not_fit_in_a_batch_follow_in_later_ones(ovn, neutron, monkeypatch):
    subnet = neutron.subnet()
    for _ in range(5):
        neutron.port(subnet)
    settle()
    monkeypatch.setattr(rounds, "BATCH", 2)
    neutron.update("network", {"id": subnet["network_id"]}, admin_state_up=False)
    sync(upkeep=False)
    assert [row["enabled"] for row in switch_ports(ovn).values()] == [False] * 5


def test_a_resource_that_cannot_be_written_blocks_no_other_and_is_reported(ovn, neutron, admin):
    subnet = neutron.subnet()
    clashing, corrupt, *good = (neutron.port(subnet) for _ in range(4))
    ovn.nbctl("ls-add", "theirs", "--", "lsp-add", "theirs", clashing["id"])
    Port.objects.filter(pk=corrupt["id"]).update(dhcp_options=[["wpad", 'a"b', 4]])
    one_round()
    ours = {name for name, row in switch_ports(ovn).items() if row["external_ids"]}
    assert ours == {port["id"] for port in good}
    problems = {each.subject: each.problem for each in audit(SYSTEM).findings if each.kind == "ovn_refused"}
    assert "constraint violation" in problems.pop(clashing["id"])
    assert "no quote" in problems.pop(corrupt["id"])
    assert (problems, scrape(admin)["cloudsite_ovn_refused",], drift()) == ({}, 2, (0, 0))

    ovn.nbctl("ls-del", "theirs")
    neutron.delete("port", corrupt)
    Change.objects.update(retry_at=Now())
    sync()
    assert differences() == []


def test_the_rows_of_others_and_of_a_second_cloud_are_never_touched(ovn, cloud, scene):
    switch = f"cloudsite-{scene.subnet['network_id']}"
    ovn.nbctl("ls-add", "theirs", "--", "lsp-add", "theirs", "far", "--", "lsp-add", switch, "near")
    ovn.nbctl(
        "pg-add", "their_group", scene.port["id"], "--", "acl-add", switch, "to-lport", "1", "ip", "allow"
    )
    before = dump(ovn)
    with another_worker():
        settle()
    assert dump(ovn) == before

    link.close()
    cloud.empty()
    with transaction(CONTROL):
        seed()
    settle()
    after = dump(ovn)
    assert len(after) > len(before) and {uuid: after[uuid] for uuid in before} == before
    assert len(ovn.north.rows("Address_Set")) == 2


def test_turning_ovn_on_programs_what_the_cloud_has(ovn, neutron, set_option):
    set_option(backend.OVN_NB, "")
    port = neutron.port(neutron.subnet())
    one_round()
    assert (Change.objects.count(), dump(ovn), audit(SYSTEM).ovn) == (0, {}, None)
    set_option(backend.OVN_NB, ovn.nb)
    sync()
    assert (port["id"] in switch_ports(ovn), differences(), drift()) == (True, [], (0, 0))


def test_the_last_changes_of_release_2_are_applied_when_the_upgrade_is_finalised(ovn, neutron):
    def finalize(release):
        CloudRelease.objects.update(finalized=release)
        members.refresh()

    finalize(2)
    port = neutron.port(neutron.subnet())
    settle()
    neutron.delete("port", port)
    Change.objects.all().delete()  # Release 2 records none.
    finalize(3)
    sync()
    assert port["id"] not in switch_ports(ovn)


def test_nothing_is_deleted_while_a_restored_database_is_on_hold(ovn, scene):
    neutron = scene.neutron
    newer, unwanted = neutron.port(scene.subnet), neutron.port(scene.subnet)
    settle()
    neutron.delete("port", newer)
    Change.objects.all().delete()  # As in a backup from before it was made.
    service.hold_addresses(True)
    neutron.delete("port", unwanted)
    neutron.update("port", scene.port, admin_state_up=False)
    with another_worker():
        one_round(), one_round()
    ports = switch_ports(ovn)
    assert (newer["id"] in ports, unwanted["id"] in ports, ports[scene.port["id"]]["enabled"]) == (
        True,
        True,
        False,
    )
    assert (audit(SYSTEM).ovn.backlog, audit(SYSTEM).findings) == (1, [])
    service.hold_addresses(False)
    one_round()
    assert not {newer["id"], unwanted["id"]} & switch_ports(ovn).keys()


def test_tcp_and_tls_work_and_a_dead_member_is_passed_over(cloud, member, set_option):
    neutron = Neutron(member)
    with Central() as central, another_worker():
        plain, secure = central.north.listen("tcp"), central.north.listen("ssl")
        set_option(backend.OVN_NB, f"unix:{central.folder}/dead.sock, {plain}")
        subnet = neutron.subnet()
        sync()
        for address, complaint in ((secure, "CLOUDSITE_OVN_PRIVATE_KEY"), ("6641", "is not unix:PATH")):
            set_option(backend.OVN_NB, address)
            one_round()
            assert complaint in ovn_state.state().northbound_error
        set_option(backend.OVN_NB, secure)
        set_option(backend.OVN_PRIVATE_KEY, central.north.key)
        set_option(backend.OVN_CERTIFICATE, central.north.certificate)
        set_option(backend.OVN_CA_CERTIFICATE, central.north.certificate)
        ports = neutron.api.post("/ports", {"ports": [{"network_id": subnet["network_id"]}] * 20}, status=201)
        sync()
        assert switch_ports(central).keys() == {port["id"] for port in ports.json()["ports"]}

        set_option(backend.OVN_TIMEOUT, 0.5)
        set_option(backend.OVN_CA_CERTIFICATE, "/etc/ssl/certs/ca-certificates.crt")
        one_round()
        assert "no connection" in ovn_state.state().northbound_error


def test_a_worker_without_the_library_says_what_to_install(ovn, monkeypatch):
    monkeypatch.setattr(reconciler, "find_spec", lambda _: None)
    one_round()
    assert "pip install 'cloudsite[ovn]'" in audit(SYSTEM).unchecked[0].reason


def test_real_workers_go_on_with_other_work_while_ovn_hangs(ovn, neutron, workers, member, boot):
    subnet = neutron.subnet()
    workers.start("one", ovn_timeout=120)
    eventually(lambda: ovn_state.state().compared_at, "the first comparison")
    with ovn.north.outage("frozen"):
        port = neutron.port(subnet)
        server = boot(member, run=False, networks="none")
        eventually(lambda: record(server).status == "ACTIVE", "the boot", 30)
        assert not service.is_applied([port["id"]])
    eventually(lambda: service.is_applied([port["id"]]), "the port")
    ovn.nbctl("lsp-del", port["id"])
    assert link._current is None, "The API connected to OVN."
    changes.wake_sync()
    eventually(lambda: port["id"] in switch_ports(ovn), "the repair")


@pytest.mark.parametrize("draw", range(8 if EXHAUSTIVE else 1))
def test_the_changes_of_random_requests_leave_nothing_for_a_comparison_to_mend(ovn, neutron, admin, draw):
    """It finds a write that records no change, and a dependent that the sync overlooks.

    CRASH_EFFORT=2 makes many more requests.
    """

    def send(method, path, body):
        response = getattr(neutron.api, method.lower())(path, *filter(None, [body]))
        assert response.status_code < 500
        sent.append((method, path, body, response.status_code))
        return None if response.status_code >= 400 else response.json() if response.content else {}

    def as_compute():
        server, host = f"server{chance.randrange(2)}", chance.choice(["a", "b", "bridged"])
        subnet = tenant.own["subnet"] and tenant.any("subnet")
        ports = (service.PlannedPort(subnet["network_id"]),) if subnet else ()
        plan = service.Plan(neutron.project_id, ports, ())
        group = tenant.own["security_group"] and tenant.any("security_group")["id"]
        call, *arguments = chance.choice(
            [
                *[(partial(service.attach, host=host), plan)] * 2,
                *[(each, host) for each in (service.prepare_binding, service.switch_binding, service.bind)],
                *[(each, host) for each in (service.discard_binding, service.quarantine_ports)],
                (service.add_security_group, neutron.project_id, group or "default"),
                (service.remove_security_group, neutron.project_id, group or "default"),
                (service.release,),
            ]
        )
        sent.append((call, server, arguments))
        with suppress(CloudError):
            call(server, *arguments)

    OvnHost.objects.bulk_create(OvnHost(host=name, chassis=name) for name in ("a", "b"))
    chance, sent = random.Random(draw), []
    tenant = RandomTenant(send, chance, Neutron(admin).external()["id"])
    settle()
    for _ in range(200 if EXHAUSTIVE else 70):
        as_compute() if chance.random() < 0.2 else tenant.act()
        if Change.objects.exists():
            sync(upkeep=False)
        assert differences(link._current.north) == [], sent[-1]
    assert differences() == []
