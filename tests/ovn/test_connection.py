"""The sync's connection to real OVSDB servers, and their outages."""

import pytest

from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from cloudsite.network import backend, service
from cloudsite.network.models import Change
from cloudsite.network.store import changes, ovn_state
from cloudsite.network.workflows import link
from cloudsite.network.workflows import sync as reconciler
from tests.kit.compute import record
from tests.kit.waiting import eventually
from tests.network.building import Neutron
from tests.ovn.central import Central
from tests.ovn.reading import switch_ports
from tests.ovn.syncing import another_worker, one_round, sync
from tests.production.test_metrics import scrape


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


@pytest.mark.long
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
