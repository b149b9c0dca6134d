import pytest

from baremetal.actions import nodes
from cloudsite.core.policy import SYSTEM
from compute.models import Aggregate, HostMapping
from compute.queries import hosts as host_queries
from tests.console.visiting import Visitor, text_of
from tests.kit.compute import check_books, record
from tests.kit.failures import cut_off, kill, recover
from tests.kit.hosts import add_host, enter_worker
from tests.kit.operations import run_operations


def test_a_host_is_added_linked_to_its_bmc_and_removed(admin):
    visitor = Visitor(admin)
    nodes.enrol(SYSTEM, {"name": "rack1-bmc", "driver": "fake-hardware"})
    visitor.ask("add-host", name="rack1", cell="cell2")
    assert "has a host of that name" in visitor.ask("add-host", status=400, name="rack1")
    visitor.ask("link-bmc", "rack1", node="rack1-bmc")
    assert host_queries.named("rack1").node_name == "rack1-bmc"
    assert "Unlink it there first" in visitor.open("delete-node", "rack1-bmc").text
    visitor.ask("link-bmc", "rack1", node="None")
    assert host_queries.named("rack1").node_uuid is None
    visitor.ask("remove-host", "rack1")
    assert not HostMapping.objects.exists()


@pytest.mark.parametrize(
    "uri", ["qemu+ssh://h.invalid/system?command=/bin/true", "qemu+ssh://-x/system", "qemu:///system"]
)
def test_a_uri_that_could_run_a_program_here_is_left_to_the_command(admin, uri):
    assert "use manage.py host add" in Visitor(admin).ask("add-host", status=400, name="x", uri=uri)


def test_a_recovery_is_followed_and_the_rest_evacuated(admin, cell, boot_on):
    enter_worker()
    visitor, dead = Visitor(admin), cell[0]
    db, scratch = boot_on(dead, name="db"), boot_on(dead, {}, name="scratch")
    assert "cell1 3 1 2 " in text_of(visitor.panel("losses"))
    assert "not known to be off" in visitor.ask("evacuate-host", dead.name, status=409)
    visitor.ask("pause-recovery", "cell/cell1", reason="Works")
    kill(dead)
    recover()
    assert "db Waiting" in visitor.read("/hosts/host1") and ": Works" in visitor.read("/recovery")
    visitor.ask("resume-recovery", "cell/cell1")
    recover()
    said = visitor.read("/hosts/host1")
    assert f"db Restarted on {record(db).host}" in said and "scratch Stays It is not protected" in said
    form = visitor.open("evacuate-host", dead.name)
    assert "destroys the local data of 1 server" in form.text
    form.send()
    run_operations()
    assert record(scratch).host != dead.name and record(scratch).status == "ACTIVE"
    visitor.ask("restore-fenced-host", dead.name)
    run_operations()
    assert not host_queries.named(dead.name).is_down
    check_books()


def test_a_host_with_no_bmc_is_forced_down_after_a_warning(admin, boot_anywhere):
    host, _ = add_host("lone"), add_host("spare")
    server, visitor = boot_anywhere(admin, host="lone"), Visitor(admin)
    assert "Its host is up" in visitor.ask("evacuate-server", server, status=409)
    form = visitor.open("force-down", "lone")
    assert "It answers, so it is not off." in form.text and "two copies write to one disk" in form.text
    cut_off(host)
    recover()
    form.send(409)
    form.send()
    form = visitor.open("evacuate-server", server)
    assert "It loses its local disks" in form.text
    form.send()
    run_operations()
    assert record(server).host == "spare"


def test_aggregates_make_zones_that_a_launch_offers(admin, hosts, flavors, image, network):
    visitor = Visitor(admin)
    visitor.ask("create-aggregate", name="east", availability_zone="east")
    east = Aggregate.objects.get().pk
    assert "no host called nope" in visitor.ask("choose-hosts", east, status=400, members="cell2-host1 nope")
    visitor.ask("choose-hosts", east, members="cell2-host1\r\ncell2-host2")
    visitor.ask("edit-aggregate", east, metadata="ssd=true")
    said = visitor.read("/aggregates")
    assert "Zone east 2 hosts Zone nova 2 hosts" in said and "ssd=true" in said
    assert "east" in visitor.open("launch").choices["zone"]
    visitor.ask("delete-aggregate", east, status=409)
    visitor.ask("choose-hosts", east, members="")
    visitor.ask("delete-aggregate", east)
    assert not Aggregate.objects.exists()
