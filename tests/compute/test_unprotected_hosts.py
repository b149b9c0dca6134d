"""A host that cannot enforce security groups or separate VLANs gets no server that needs it to."""

import json
from dataclasses import replace

import pytest
from django.core.management import call_command

from cloudsite.core.errors import BadRequest
from compute.drivers.simulator import Simulator
from compute.models import Host
from compute.workflows.hosts import InspectHosts, WatchChassis
from tests.kit.chassis import add_ovn_host, add_real_host
from tests.kit.compute import act, check_books, compute, record
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations
from tests.network.building import Neutron

pytestmark = pytest.mark.usefixtures("stand_ins")

NO_GROUPS, NO_VLANS = {"enforces_security_groups": False}, {"separates_vlans": False}


@pytest.fixture
def facts(monkeypatch):
    """What the host named `weak` says of itself."""
    told, describe = {}, Simulator.describe

    def described(driver):
        return replace(describe(driver), **(told if driver._host.name == "weak" else {}))

    monkeypatch.setattr(Simulator, "describe", described)
    return told


@pytest.fixture
def networks(admin, network):
    """Two `networks` arguments, whose ports each need one thing."""
    neutron = Neutron(admin)
    vlan = neutron.create("network", port_security_enabled=False, **{"provider:network_type": "vlan"})
    neutron.subnet(network=vlan)
    return {"secured": [{"uuid": network}], "vlan": [{"uuid": vlan["id"]}]}


def run_round(reconciler):
    reconcile(reconciler, "cell1")
    run_operations()


@pytest.mark.parametrize(
    ("lacks", "needy", "content", "note"),
    [
        (NO_GROUPS, "secured", "vlan", "enforces security groups"),
        (NO_VLANS, "vlan", "secured", "separates VLANs"),
    ],
    ids=["groups", "vlans"],
)
def test_only_a_port_that_needs_what_the_host_lacks_is_refused_until_that_is_allowed(
    admin, boot_anywhere, facts, networks, lacks, needy, content, note
):
    facts.update(lacks)
    assert "`host set weak --allow-unprotected`" in " ".join(add_real_host("weak").warnings)
    needy, content = networks[needy], networks[content]
    fault = record(boot_anywhere(admin, networks=needy)).fault["message"]
    assert f"needs a host that {note}" in fault and "--allow-unprotected" in fault and "weak" not in fault

    server = boot_anywhere(admin, networks=content)
    path, body = f"/servers/{server}/os-interface", {"interfaceAttachment": {"net_id": needy[0]["uuid"]}}
    assert "--allow-unprotected" in compute(admin).post(path, body, status=409).text
    assert len(Neutron(admin).list("port")) == 1

    assert "takes new ports" in call_command("host", "set", "weak", "--allow-unprotected")
    compute(admin).post(path, body, status=200)
    assert record(boot_anywhere(admin, networks=needy)).status == "ACTIVE"
    call_command("host", "set", "weak", "--no-allow-unprotected")
    assert record(boot_anywhere(admin, networks=needy)).status == "ERROR"
    check_books()


def test_a_port_that_was_made_beforehand_counts_by_its_own_port_security(
    admin, boot_anywhere, facts, network
):
    facts.update(NO_GROUPS)
    add_real_host("weak")
    for secured, status in [(True, "ERROR"), (False, "ACTIVE")]:
        port = Neutron(admin).create("port", network_id=network, port_security_enabled=secured)
        assert record(boot_anywhere(admin, networks=[{"port": port["id"]}])).status == status


def test_a_port_that_is_there_gets_no_protection_that_would_have_no_effect(
    admin, boot_anywhere, facts, network
):
    facts.update(NO_GROUPS)
    add_real_host("weak")
    neutron = Neutron(admin)
    port = neutron.create("port", network_id=network, port_security_enabled=False)["id"]
    server = boot_anywhere(admin, networks=[{"port": port}])
    first, second = (neutron.create("security_group", name=name)["id"] for name in ("first", "second"))

    def change(status, **fields):
        return admin.put(f"/network/v2.0/ports/{port}", {"port": fields}, status=status)

    refusal = change(409, port_security_enabled=True).text
    assert "cannot enforce security groups" in refusal and "weak" not in refusal
    call_command("host", "set", "weak", "--allow-unprotected")
    change(200, port_security_enabled=True, security_groups=[first])

    call_command("host", "set", "weak", "--no-allow-unprotected")
    change(409, security_groups=[first, second])
    act(admin, server, "addSecurityGroup", {"name": second}, status=409)
    change(200, name="as it was", port_security_enabled=True, security_groups=[first])
    change(200, port_security_enabled=False, security_groups=[])

    facts.clear()
    run_round(InspectHosts)
    change(200, port_security_enabled=True)
    act(admin, server, "addSecurityGroup", {"name": second})


def test_no_move_takes_a_server_there(admin, boot_anywhere, facts):
    facts.update(NO_GROUPS)
    add_real_host("strong"), add_real_host("weak")
    server = boot_anywhere(admin)
    for action in [("migrate", None), ("os-migrateLive", {"host": "weak", "block_migration": "auto"})]:
        act(admin, server, *action, status=None)
        assert (record(server).status, record(server).host) == ("ACTIVE", "strong")

    shelved = boot_anywhere(admin)
    act(admin, shelved, "shelve")
    (service,) = compute(admin).get("/os-services?host=strong").json()["services"]
    compute(admin).put(f"/os-services/{service['id']}", {"forced_down": True}, status=200)
    act(admin, shelved, "unshelve")
    act(admin, server, "evacuate", {}, status=None)
    assert [record(each).host for each in (server, shelved)] == ["strong", None]

    call_command("host", "set", "weak", "--allow-unprotected")
    act(admin, shelved, "unshelve")
    act(admin, server, "evacuate", {}, status=200)
    assert [record(each).host for each in (server, shelved)] == ["weak", "weak"]


def test_after_an_upgrade_its_servers_carry_on_and_may_leave(admin, boot_anywhere):
    add_real_host("weak")
    server = boot_anywhere(admin)
    Host.objects.using("cell1").update(**NO_GROUPS, separates_vlans=None)  # As release 2 has it.
    run_round(WatchChassis)
    assert record(boot_anywhere(admin)).status == "ERROR"

    act(admin, server, "reboot", {"type": "HARD"})
    act(admin, server, "resize", {"flavorRef": "2"})
    act(admin, server, "confirmResize", status=204)
    add_real_host("strong")
    act(admin, server, "migrate")
    assert (record(server).status, record(server).host) == ("VERIFY_RESIZE", "strong")


def test_a_host_that_is_mended_takes_servers_after_its_next_inspection(admin, boot_anywhere, facts):
    facts.update(NO_GROUPS)
    host = add_real_host("weak")
    facts.clear()
    run_round(InspectHosts)
    host.refresh_from_db()
    assert host.warnings == [] and record(boot_anywhere(admin)).status == "ACTIVE"


def test_a_host_on_ovn_needs_no_protection_from_its_bridges(absent_ovn, facts):
    facts.update(NO_GROUPS | NO_VLANS)
    host = add_ovn_host("weak", "physnet1")
    assert (host.enforces_security_groups, host.separates_vlans, host.warnings) == (True, True, [])


def test_the_native_api_allows_it_too_and_leaves_the_other_settings(admin, boot_anywhere, facts):
    facts.update(NO_GROUPS)
    add_real_host("weak")
    path = "/cloudsite/v1/hosts/weak"
    admin.patch(path, {"host": {"migration_address": "192.0.2.7"}}, status=200)
    admin.patch(path, {"host": {"allows_unprotected": "maybe"}}, status=400)
    served = admin.patch(path, {"host": {"allows_unprotected": True}}, status=200).json()["host"]
    (listed,) = json.loads(call_command("host", "list", "--json"))
    for shown in (served, listed):
        assert (shown["allows_unprotected"], shown["migration_address"]) == (True, "192.0.2.7")
    assert record(boot_anywhere(admin)).status == "ACTIVE"


def test_the_flag_is_refused_where_it_would_do_nothing():
    add_host("simulated")
    for command in [("set", "simulated"), ("add", "another", "--cell=cell1")]:
        with pytest.raises(BadRequest, match="simulated host"):
            call_command("host", *command, "--allow-unprotected")
    with pytest.raises(BadRequest, match="Say what to change"):
        call_command("host", "set", "simulated")
