"""Port bindings beside release 1, whose writes are played here as the SQL that it sends."""

import uuid

import pytest

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.network import bindings, seed, service
from cloudsite.network.bindings import Binding
from cloudsite.network.data_migrations import PortBindings
from cloudsite.network.models import Port, PortBinding
from placement import sql
from tests.kit.waiting import eventually, race

SERVER = str(uuid.uuid4())


@pytest.fixture
def port(cloud):
    """As release 1 made it, on a cloud where release 1 may still run."""
    CloudRelease.objects.update(finalized=1, converted=1)
    members.refresh()
    fields = {"network": seed.seed(), "device_id": SERVER, "position": 0, "profile": {"b": 1, "a": 2}}
    return Port.objects.create(host="one", vif_type="bridge", **fields)


def rows():
    return dict(PortBinding.objects.values_list("host", "active"))


def host_read():
    return next(iter(bindings.of(Port.objects.all()).values())).host


def test_reading_a_port_converts_it(port):
    assert bindings.of([port]) == {port.id: Binding("one", profile={"a": 2, "b": 1})}
    assert rows() == {"one": True} and not PortBindings().pending().exists()


def test_a_write_by_release_1_after_the_conversion_is_not_lost(port):
    service.prepare_binding(SERVER, "two")
    Port.objects.update(host="two")
    assert PortBindings().pending().exists()
    assert (host_read(), rows()) == ("two", {"two": True})


def test_a_write_by_release_1_during_the_conversion_is_not_lost(port):
    def write():
        with transaction(CONTROL):
            Port.objects.update(host="two")
            written.append(True)
            eventually(lambda: sql.run("SELECT 1 FROM pg_locks WHERE NOT granted"))

    written = []
    race(write, lambda: eventually(lambda: written) and PortBindings().convert([port.id]))
    assert rows() == {"two": True}


def test_release_1_sees_the_active_binding_through_a_move(port):
    for step, table, column in [
        (lambda: service.prepare_binding(SERVER, "two"), {"one": True, "two": False}, "one"),
        (lambda: service.switch_binding(SERVER, "two"), {"one": False, "two": True}, "two"),
        (lambda: service.discard_binding(SERVER, "two"), {"one": False, "two": True}, "two"),
        (lambda: service.discard_binding(SERVER, "one"), {"two": True}, "two"),
        (lambda: service.prepare_binding(SERVER, "three"), {"two": True, "three": False}, "two"),
        (lambda: service.bind(SERVER, ""), {"": True}, ""),
    ]:
        for _ in range(2):
            step()
            assert (rows(), Port.objects.get().host) == (table, column)


def test_release_1_can_delete_a_port_that_has_bindings(port):
    service.prepare_binding(SERVER, "two")
    sql.run("DELETE FROM network_port")
    assert rows() == {}


def test_once_certified_the_table_is_the_truth(port, manage):
    manage("upgrade", "finalize")
    manage("online_data_migrations")
    members.refresh()
    PortBinding.objects.update(host="by release 3")
    assert host_read() == "by release 3" and not PortBindings().pending().exists()
    assert Port.objects.filter(bindings.on_hosts(["by release 3"])).exists()
