"""A host's address for migration. tests/libvirt/test_converging.py sends a guest to one."""

import pytest
from django.core.management import call_command

from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease
from compute.models import Host, HostMapping
from compute.store import restore_holds

HOST = "/cloudsite/v1/hosts/cell1-host1"


def put(admin, address, status=200):
    return admin.patch(HOST, {"host": {"migration_address": address}}, status=status)


def kept(name="cell1-host1"):
    """In its row, and in its mapping."""
    told = HostMapping.objects.get(name=name).description
    return Host.objects.using("cell1").get(name=name).migration_address, told.get("migration_address")


def test_the_command_and_the_api_set_show_and_clear_it(admin, hosts):
    call_command("host", "add", "new", "--cell=cell1", "--migration-address=fd00::7")
    assert kept("new") == ("fd00::7", "fd00::7")
    call_command("host", "set", "new", "--no-migration-address")
    assert kept("new") == (None, None)
    call_command("host", "set", "cell1-host1", "--migration-address=fast.node1.example")
    assert admin.get(HOST, status=200).json()["host"]["migration_address"] == "fast.node1.example"
    assert put(admin, "192.0.2.7").json()["host"]["migration_address"] == "192.0.2.7"
    assert '"migration_address": "192.0.2.7"' in call_command("host", "list", "--json")
    put(admin, None)
    assert "migration_address" not in HostMapping.objects.get(name="cell1-host1").description
    with pytest.raises(BadRequest, match="one at a time"):
        call_command("host", "add", "a", "b", "--cell=cell1", "--migration-address=192.0.2.7")


def test_an_address_that_no_other_host_could_use_is_refused(admin, hosts):
    for address in (
        "",
        "node:49152",
        "tcp://node",
        "a b",
        "node\n",
        "127.0.0.1",
        "::",
        "10.0.0.256",
        "fe80::1%a",
    ):
        assert "migration_address" in put(admin, address, 400).content.decode()
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    put(admin, "192.0.2.7", 409)
    assert kept() == (None, None)


@pytest.mark.parametrize("lost", ["the host", "the cell's copy", "the control database's copy"])
def test_it_is_kept_through_a_restore(admin, hosts, lost):
    row, mapping = (
        Host.objects.using("cell1").filter(name="cell1-host1"),
        HostMapping.objects.get(name="cell1-host1"),
    )
    put(admin, "192.0.2.7")
    if lost == "the control database's copy":
        restore_holds.begin("default")
        mapping.save()
    else:
        restore_holds.begin("cell1")
        row.delete() if lost == "the host" else row.update(migration_address=None)
    call_command("audit", "--repair", "--yes")
    assert kept() == ("192.0.2.7", "192.0.2.7")
