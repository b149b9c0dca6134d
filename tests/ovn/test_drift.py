"""The sync when the northbound database and ours have come to differ, on real OVSDB servers."""

import random
from contextlib import suppress
from functools import partial

import pytest

from cloudsite.audit.queries.report import audit
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import CloudError
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.core.policy import SYSTEM
from cloudsite.network import backend, service
from cloudsite.network.drivers.ovn.rows import COLUMNS
from cloudsite.network.models import Change, OvnHost
from cloudsite.network.seed import seed
from cloudsite.network.workflows import link
from tests.crashes.playing import EXHAUSTIVE
from tests.kit.waiting import eventually
from tests.network.building import Neutron
from tests.ovn.central import run
from tests.ovn.random_requests import RandomTenant
from tests.ovn.reading import drift, dump, switch_ports
from tests.ovn.syncing import another_worker, differences, one_round, settle, sync
from tests.production.test_metrics import scrape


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
