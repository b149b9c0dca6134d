"""The sync, on real OVSDB servers: what it writes to them and reads back, and what that costs."""

from django.db.models.functions import Now

from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from cloudsite.network import backend
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.drivers.ovn.rows import COLUMNS, NOWHERE
from cloudsite.network.models import Change, Chassis, Port
from cloudsite.network.store import bindings, changes, ovn_state
from cloudsite.network.workflows import rounds
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually
from tests.ovn.reading import drift, dump, switch_ports
from tests.ovn.syncing import differences, one_round, settle, sync
from tests.production.test_metrics import scrape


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


def test_every_row_is_marked_and_has_no_text_of_a_user(ovn, scene):
    assert "cret" not in str(dump(ovn))
    marks = [row["external_ids"] for table in COLUMNS for row in ovn.north.rows(table)]
    assert {each["cloudsite:cloud"] for each in marks} == {str(ovn_state.cloud_id())}
    assert f"floatingip/{scene.floating['id']}" in {each["cloudsite:resource"] for each in marks}
    ports = Port.objects.exclude(device_owner="network:floatingip").values_list("pk", flat=True)
    assert switch_ports(ovn).keys() == {*map(str, ports), f"provnet-{scene.outside['id']}"}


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
