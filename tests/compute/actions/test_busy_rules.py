"""A security rule that is removed stops being in force at once, whatever its server is doing."""

import pytest

from cloudsite.network import service as networking
from compute.drivers.simulator import Simulator
from compute.models import SimulatedGuest
from compute.workflows.security import EnforceRules, WatchRules
from tests.compute.crash_scenarios import treat_as_real
from tests.kit.compute import act, record
from tests.kit.migrations import advance, migrate, stall
from tests.kit.operations import reconcile, run_operations
from tests.network.building import Neutron


@pytest.fixture
def open_ports(hosts, monkeypatch):
    """Runs a round, and gives the TCP ports that each host was last told to let in."""
    given, apply = {}, Simulator.apply_security_rules

    def note(driver, guest):
        apply(driver, guest)
        (interface,) = networking.interfaces(str(guest.uuid), with_rules=True)
        given[driver._host.name] = [rule.port_min for rule in interface.rules if rule.port_min]

    def look():
        reconcile(WatchRules, "cell1")
        run_operations(kind=EnforceRules.kind)
        return given

    monkeypatch.setattr(Simulator, "apply_security_rules", note)
    for name in ("cell1-host1", "cell1-host2"):
        treat_as_real(hosts[name], monkeypatch)
    return look


@pytest.fixture
def server(admin, boot, open_ports):
    return boot(admin, host="cell1-host1")


@pytest.fixture
def rule(admin, server, open_ports):
    neutron = Neutron(admin)
    (group,) = neutron.list("security_group", f"project_id={admin.project_id}")
    ssh = {"direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
    rule = neutron.create("security_group_rule", security_group_id=group["id"], **ssh)
    assert open_ports() == {"cell1-host1": [22]}
    return rule


def test_a_rule_is_removed_during_a_snapshot_and_applied_again_after_it(admin, server, rule, open_ports):
    act(admin, server, "createImage", {"name": "copy"}, run=False)
    Neutron(admin).delete("security_group_rule", rule)
    assert open_ports().pop("cell1-host1") == []
    assert record(server).task and open_ports() == {}
    run_operations()
    assert open_ports() == {"cell1-host1": []}, "The action may have put older rules in place."


def test_a_rule_is_removed_on_both_hosts_of_a_live_migration(admin, hosts, server, rule, open_ports):
    stall(hosts["cell1-host1"])
    migrate(admin, server)
    advance()
    incoming = SimulatedGuest.objects.using("cell1").get()
    incoming.pk, incoming.host, incoming.migration_started_at = None, "cell1-host2", None
    incoming.save(using="cell1", force_insert=True)
    Neutron(admin).delete("security_group_rule", rule)
    assert open_ports() == {"cell1-host1": [], "cell1-host2": []}
