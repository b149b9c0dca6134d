"""The console says what is so, and does what it showed. Faults that need a browser are in tests/browser."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from baremetal.actions import nodes
from baremetal.models import Node
from cloudsite.console import refusals
from cloudsite.console.dialogs import CHANGED
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.policy import SYSTEM
from cloudsite.identity.models import Grant, Project, Role, User
from cloudsite.images.models import Image
from compute.actions import boot as booting
from compute.actions import cells, drains
from compute.actions.hosts import set_status
from compute.models import Flavor, InstanceMapping, Server
from compute.queries.hosts import mapping_named
from placement import service as placement
from tests.console.test_pages import names_in
from tests.console.visiting import CSRF, Visitor, text_of
from tests.kit.compute import act, check_books, lift_quota, record, show
from tests.kit.hosts import enter_worker
from tests.kit.migrations import abort, advance, latest, migrate, stall, statuses
from tests.kit.operations import run_operations


def test_a_launch_past_the_quota_says_what_is_left_and_what_to_do(member, boot):
    boot(member)
    said = Visitor(member).ask("launch", status=403, name="web", count=10)
    assert "Servers: this needs 10, with 9 of 10 left." in said and "ask an admin" in said
    assert "Quota exceeded" not in said


def test_a_launch_that_no_host_can_take_is_refused_and_leaves_nothing(member, hosts, image, network, flavors):
    lift_quota(member)
    Flavor.objects.create(flavorid="big", name="big", vcpus=1, memory_mb=512, root_gb=9000)
    Flavor.objects.create(flavorid="half", name="half", vcpus=1, memory_mb=512, root_gb=3000)
    form = Visitor(member).open("launch")
    said = form.send(409, name="web", flavor="big")
    assert "nothing was launched. Choose a smaller flavor" in said and "cell1-host" not in said
    assert "room for only 4 of them" in form.send(409, flavor="half", count=5)
    assert not InstanceMapping.objects.exists()
    check_books()


def test_a_tab_that_shows_another_project_can_do_nothing(member, stranger, hosts, flavors, image, network):
    tab = Visitor(member)
    shown_to = {"X-Shown-To": re.search('"X-Shown-To": "([^"]+)', tab.get("/").text)[1], "X-CSRFToken": CSRF}
    form = tab.open("launch")
    tab.client.cookies = Visitor(stranger).client.cookies
    sent = tab.client.post("/do/launch", form.values | {"name": "web"}, headers=shown_to)
    assert sent.status_code == 409 and "Another tab has switched to project elsewhere" in sent.text
    panel = tab.client.get("/panels/servers", headers=shown_to)
    assert (panel["HX-Reswap"], panel["X-Banner"]) == ("none", "other-login")
    assert CHANGED in form.send(409, name="web")
    assert not InstanceMapping.objects.exists()


def test_saving_over_another_persons_edit_asks_again_and_keeps_both(admin, image):
    visitor = Visitor(admin)
    form = visitor.open("edit-image", image)
    visitor.ask("edit-image", image, protected=True, visibility="community")
    said = form.send(409, name="mine")
    assert "Protected is now on." in said and "Visibility is now “Community”." in said
    assert Image.objects.get(pk=image).name != "mine"
    form.send()
    assert Image.objects.values_list("name", "protected", "visibility").get(pk=image) == (
        "mine",
        True,
        "community",
    )


def test_two_edits_of_one_field_show_the_first_before_the_second_replaces_it(admin):
    visitor = Visitor(admin)
    form = visitor.open("edit-quota", admin.project_id)
    visitor.ask("edit-quota", admin.project_id, cores=7, volumes=3, floatingip=2)
    assert "vCPU is now “7”." in form.send(409, cores=9)
    form.send()
    saved = visitor.open("edit-quota", admin.project_id).values
    assert [saved[name] for name in ("cores", "volumes", "floatingip")] == ["9", "3", "2"]


@pytest.mark.parametrize("shown", ["", "[]", '{"digest": "x", "values": {"name": []}}', "[" * 100_000])
def test_a_mangled_record_of_what_was_shown_asks_again(admin, image, shown):
    assert CHANGED in Visitor(admin).ask("edit-image", image, status=409, shown=shown)


def test_the_last_admin_cannot_be_locked_out_and_any_other_is_warned(admin, person):
    visitor, role = Visitor(admin), Role.objects.get(name="admin")
    own = f"{admin.project_id}/{admin.user_id}/{role.id}"
    assert "lock yourself out" in visitor.ask("edit-user", admin.user_id, status=400, enabled=False)
    assert "no admin" in visitor.ask("revoke-role", own, status=409)
    assert "no admin" in visitor.ask("edit-project", admin.project_id, status=400, enabled=False)

    other = person("second", "admin", "spare")
    assert "you are logged out too" in visitor.ask(
        "edit-project", admin.project_id, status=200, enabled=False
    )
    assert "second is locked out" in visitor.ask("edit-user", other.user_id, status=200, enabled=False)
    assert not (Project.objects.filter(enabled=False) or User.objects.filter(enabled=False))
    form = visitor.open("revoke-role", own)
    assert "This is your own role. You are locked out of admin" in form.text
    form.send()
    assert not Grant.objects.filter(user=admin.user_id).exists()


def test_a_bulk_action_names_what_it_leaves_out_and_asks_again_if_that_changes(member, boot):
    web, db, idle = (boot(member, name=name) for name in ("web", "db", "idle"))
    act(member, idle, "os-stop")
    form = Visitor(member).open("stop-servers", [web, db, idle])
    assert "Stop 2 of 3 servers?" in form.text and "It leaves out 1 server" in form.text
    act(member, db, "pause")
    assert "Stop 1 of 3 servers?" in form.send(409) and not record(web).task
    assert form.send() == "Stopping 1 of 3 servers. Left out: 2."


def test_aborting_two_never_aborts_five(admin, boot, hosts):
    servers = [boot(admin, host="cell1-host1") for _ in range(6)]
    stall(hosts["cell1-host1"])
    for server in servers[:3]:
        migrate(admin, server)
    advance()
    form = Visitor(admin).open("abort-queued")
    assert "Abort 2 queued migrations?" in form.text
    for server in servers[3:]:
        migrate(admin, server)
    advance()
    assert "Abort 5 queued migrations?" in form.send(409)
    assert "cancelled" not in statuses(*map(latest, servers))
    abort(admin, latest(servers[5]))
    assert form.send() == "Aborted 4 migrations. It was too late for 1."


def test_disabling_a_host_of_a_frozen_cell_fails_and_stays_undone(fragile_cloud, admin, hosts):
    host = hosts["cell2-host1"]
    form = Visitor(admin).open("disable-host", host.name)
    with fragile_cloud.outage("cell2", "frozen"):
        assert "Cell cell2 is down" in form.send(500)
    host.refresh_from_db()
    assert not host.disabled


def test_a_write_that_timed_out_is_not_called_a_failure():
    assert "may or may not have taken effect" in refusals.of_a_change(
        DatabaseUnavailable("cell2", timed_out=True), {}
    )


def test_restoring_a_draining_host_says_that_it_ends_the_drain(admin, boot, hosts):
    boot(admin, host="cell1-host1")
    stall(hosts["cell1-host1"])
    set_status(SYSTEM, mapping_named("cell1-host1"), disabled=True)
    visitor = Visitor(admin)
    form = visitor.open("restore-host", "cell1-host1")
    assert "cancels the drain" not in form.text
    drains.drain(SYSTEM, "cell1-host1")
    advance()
    assert 'data-post="/do/restore-host' not in visitor.whole("/hosts/cell1-host1")
    assert "Drained" not in visitor.read("/hosts")
    assert "This cancels the drain, and aborts its migrations." in form.send(409)


def test_a_host_is_drained_only_while_it_is_disabled_and_empty(admin, boot, hosts):
    def claims():
        said = visitor.read("/hosts/cell1-host1")
        return "Drained" in said, "can be switched off" in said

    visitor, mapping, server = Visitor(admin), mapping_named("cell1-host1"), boot(admin, host="cell1-host1")
    drains.drain(SYSTEM, mapping.name)
    run_operations()
    assert claims() == (True, True)
    drains.restore(SYSTEM, mapping.name)
    assert claims() == (False, False)
    stall(hosts["cell1-host2"])
    migrate(admin, server, mapping.name)
    advance()
    set_status(SYSTEM, mapping, disabled=True)
    assert claims() == (False, False)
    assert "Do not switch it off: a migration is bringing 1 server" in visitor.read("/hosts/cell1-host1")


def test_a_migration_cancelled_from_operations_reads_as_aborted(admin, boot, hosts):
    servers = [boot(admin, host="cell1-host1") for _ in range(2)]
    stall(hosts["cell1-host1"])
    for server in servers:
        migrate(admin, server)
    advance()
    (work,) = admin.get(f"/cloudsite/v1/operations?about={servers[1]}&condition=waiting").json()["operations"]
    Visitor(admin).ask("cancel-operation", work["id"])
    advance()
    said = Visitor(admin).read("/migrations")
    assert latest(servers[1]).status == "cancelled" and "abort" in latest(servers[1]).error
    assert "Cancelled" in said and "deleted" not in said


def test_the_overview_says_when_members_cannot_launch(fragile_cloud, admin, member, boot):
    enter_worker()
    cells.set_disabled(SYSTEM, "cell1", True)
    boot(member)
    operator, visitor = Visitor(admin), Visitor(member)
    assert "nobody will be able to launch" in operator.open("disable-cell", "cell2").text
    cells.set_disabled(SYSTEM, "cell2", True)
    for each in (operator, visitor):
        assert "Nobody can launch a server No cell takes new servers: cell1 is disabled" in each.read("/")
    assert "No cell takes new servers now" in visitor.open("launch").text
    cells.set_disabled(SYSTEM, "cell1", False)
    assert "launch a server No" not in operator.read("/")
    with fragile_cloud.outage("cell2", "frozen"):
        assert "Members there cannot launch." in operator.read("/")
        assert "You cannot launch until it is back." in visitor.read("/")
        assert "can launch none until" in visitor.open("launch").text


def test_servers_of_one_status_are_paged_whatever_happens_to_the_page_before(member, hosts, flavors, image):
    lift_quota(member)
    booting.boot(member.caller, booting.Order("web", image, "1", "none", max_count=53))
    for cell in ("cell1", "cell2"):
        Server.objects.using(cell).update(state="stopped", task=None)
    visitor, asked = Visitor(member), {"status": "SHUTOFF", "sort": "status"}
    first, second = visitor.panel("servers", **asked), visitor.panel("servers", **asked, page=2)
    assert "status=SHUTOFF&amp;sort=status&amp;page=2" in first and "Previous" not in first
    assert "51\u201353 of 53" in second and "Previous" in second and "Next" not in second
    assert len({*names_in(first), *names_in(second)}) == 53
    for cell in ("cell1", "cell2"):
        Server.objects.using(cell).filter(name__in=names_in(first)).update(state="active")
    assert names_in(visitor.panel("servers", **asked, page=2)) == names_in(second)


def test_switching_project_on_a_servers_page_leads_to_the_list(member, boot):
    assert 'name="next" value="/servers">' in Visitor(member).get(f"/servers/{boot(member)}").text


def test_providing_a_machine_that_may_be_running_warns_first(admin):
    visitor = Visitor(admin)
    bmc = {
        "driver": "redfish",
        "redfish_address": "127.0.0.1:9",
        "redfish_username": "u",
        "redfish_password": "p",
    }
    said = visitor.ask("enrol-node", status=200, name="real", resource_class="x", **bmc)
    assert "This cuts the power of the machine" in said and "Enrol anyway" in said

    def inventory():
        return SimpleUploadedFile("nodes.csv", b"name,driver\none,fake-hardware\n")

    form = visitor.open("import-nodes")
    assert "cuts the power of 1 machine (one)" in form.send(200, inventory=inventory())
    assert not Node.objects.exists()
    form.send(inventory=inventory())
    nodes.enrol(SYSTEM, {"name": "two", "driver": "fake-hardware"})
    Node.objects.update(power_state="power on")
    assert "It is running. Its power is cut." in visitor.open("provide-node", "two").text


def test_would_this_fit_tells_traits_and_cells_apart(admin, hosts, flavors):
    def answer(status=200, **asked):
        return text_of(Visitor(admin).panel("fit", status, flavor="1", **asked))

    for name, traits in (
        ("cell1-host1", {"HW_CPU_X86_AVX"}),
        ("cell1-host2", {"HW_CPU_X86_AVX", "HW_NIC_SRIOV"}),
    ):
        placement.change_traits(str(hosts[name].uuid), add=traits, remove=set())
    said = answer(traits="HW_CPU_X86_AVX, HW_NIC_SRIOV")
    assert "Yes, on 1 host." in said and "2 lacked HW_CPU_X86_AVX" in said and "1 lacked HW_NIC_SRIOV" in said
    assert "both require and forbid HW_NIC_SRIOV" in answer(400, traits="HW_NIC_SRIOV !HW_NIC_SRIOV")
    cells.set_disabled(SYSTEM, "cell2", True)
    assert (
        "2 were in a cell that takes no servers: cell2 is disabled" in answer()
        and "aggregate" not in answer()
    )


def test_a_refusal_names_the_server_and_not_its_id(member, boot, monkeypatch):
    server = boot(member, name="web")
    act(member, server, "os-stop")
    monkeypatch.setattr("cloudsite.console.pages.server_actions.obstacle", lambda *_: "")  # As in a race.
    assert "Server web is stopped now" in Visitor(member).ask("pause-servers", server, status=409)
    assert show(member, server)["status"] == "SHUTOFF"
