"""Port bindings, beside release 2 and from release 1. Those are played here as the SQL that they send."""

import uuid

import pytest

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.models import CloudRelease
from cloudsite.network import seed, service
from cloudsite.network.data_migrations import PortBindings
from cloudsite.network.models import Binding, Port, PortBinding
from cloudsite.network.store import bindings
from placement.store import sql
from tests.kit.waiting import eventually, race
from tests.upgrade.old_rows import port_of_release_1

SERVER = str(uuid.uuid4())


@pytest.fixture
def port(cloud):
    port = Port(network=seed.seed(), device_id=SERVER, position=0)
    bindings.insert(port, Binding("one"))
    return port


@pytest.fixture
def old_port(cloud):
    CloudRelease.objects.update(finalized=1, converted=1)
    return port_of_release_1("one")


def rows():
    return dict(PortBinding.objects.values_list("host", "active"))


def test_a_port_is_converted_from_its_columns(old_port):
    PortBindings().convert([old_port.id])
    assert bindings.of([old_port]) == {old_port.id: Binding("one", "direct", {"a": 2, "b": 1})}
    assert rows() == {"one": True} and not PortBindings().pending().exists()


def test_a_write_by_release_1_after_release_2s_conversion_is_not_lost(old_port):
    PortBindings().convert([old_port.id])
    for host in ("two", "three"):
        bindings.prepare(Port.objects.all(), host)
    sql.run("UPDATE network_port SET host = 'two'")
    assert PortBindings().pending().exists()
    PortBindings().convert([old_port.id])
    assert rows() == {"two": True, "three": False}


def test_a_write_during_the_conversion_is_not_lost(old_port):
    def write():
        with transaction(CONTROL):
            sql.run("UPDATE network_port SET host = 'two'")
            written.append(True)
            eventually(lambda: sql.run("SELECT 1 FROM pg_locks WHERE NOT granted"))

    written = []
    race(write, lambda: eventually(lambda: written) and PortBindings().convert([old_port.id]))
    assert rows() == {"two": True}


def test_one_binding_is_active_all_through_a_move(port):
    for step, table, host in [
        (lambda: service.prepare_binding(SERVER, "one"), {"one": True}, "one"),
        (lambda: service.prepare_binding(SERVER, "two"), {"one": True, "two": False}, "one"),
        (lambda: service.switch_binding(SERVER, "two"), {"one": False, "two": True}, "two"),
        (lambda: service.discard_binding(SERVER, "two"), {"one": False, "two": True}, "two"),
        (lambda: service.discard_binding(SERVER, "one"), {"two": True}, "two"),
        (lambda: service.prepare_binding(SERVER, "three"), {"two": True, "three": False}, "two"),
        (lambda: service.bind(SERVER, ""), {"": True}, ""),
    ]:
        for _ in range(2):
            step()
            assert (rows(), bindings.of([port])[port.id].host) == (table, host)


def test_the_database_deletes_a_ports_bindings_with_it(port):
    service.prepare_binding(SERVER, "two")
    sql.run("DELETE FROM network_port")
    assert rows() == {}
    assert bindings.of([port]) == {port.id: Binding()}


def test_release_2_can_read_the_columns_of_a_port_that_this_release_made(port):
    found = sql.run("SELECT host, vif_type, vnic_type, CAST(profile AS text) FROM network_port")
    assert found == [("", "unbound", "normal", "{}")]


def test_once_certified_the_table_is_the_truth(port, manage):
    sql.run("UPDATE network_port SET host = 'stale'")
    assert not PortBindings().pending().exists()
    PortBindings().convert([port.id])
    assert manage("upgrade", "backfill", "start", "port_bindings").status == 0
    assert manage("online_data_migrations").status == 0
    assert bindings.of([port])[port.id].host == "one"
    assert Port.objects.filter(bindings.on_hosts(["one"])).exists()
