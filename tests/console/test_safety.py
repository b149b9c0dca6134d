"""What must hold of every screen, whichever are declared."""

import re

import pytest
from django.test import Client

from baremetal.actions import allocations, nodes
from cloudsite.console import pages, screens  # noqa: F401
from cloudsite.core.policy import SYSTEM
from cloudsite.identity.models import Project, User
from cloudsite.images.models import Image
from cloudsite.network.models import Network, Port
from compute.actions import hosts as host_actions
from compute.models import Flavor, Host
from compute.queries import hosts as host_queries
from tests.console.visiting import CSRF, Visitor
from tests.kit.compute import lift_quota, record, show
from tests.kit.migrations import advance, migrate, stall
from tests.kit.operations import run_operations

HOSTILE = "\"'><img src=x onerror=alert(1)>{{ 7|add:7 }}"
DIALOGS = [route for route in screens.declared if route.startswith("do/")]
# Written out, so that a new screen is closed to members until someone decides otherwise.
FOR_MEMBERS = {
    *("", "search", "servers", "servers/<id>", "images", "flavors", "networks", "keypairs"),
    *("projects", "projects/<id>", "projects/<id>/clouds.yaml"),
    *(f"panels/{name}" for name in ("attention", "activity", "found", "project", "quota")),
    *(f"panels/{name}" for name in ("servers", "server", "timeline", "ports", "console-log")),
    *(f"panels/{name}" for name in ("images", "flavors", "networks", "keypairs")),
    *(f"do/{verb}-servers" for verb in ("start", "stop", "reboot", "reset", "unrescue", "delete")),
    *("do/open-screen", "do/open-serial"),
    *("do/launch", "do/upload-image", "do/edit-image", "do/delete-image", "do/add-keypair"),
    *("do/delete-keypair", "do/create-network", "do/edit-network", "do/delete-network"),
}


def path_of(route, id="x"):
    return "/" + route.replace("<id>", id)


def test_nobody_gets_in_without_logging_in(cloud):
    for route in screens.declared:
        assert Client().get(path_of(route))["Location"].startswith("/login?next="), route


def test_a_panel_whose_login_has_ended_sends_the_whole_page_to_log_in(cloud):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://elsewhere.example/servers?q=web"}
    response = Client().get("/panels/servers", headers=headers)
    assert (response.status_code, response["HX-Redirect"]) == (401, "/login?next=%2Fservers%3Fq%3Dweb")


def test_a_member_is_refused_on_every_admin_page_panel_and_action(member):
    visitor = Visitor(member)
    assert screens.declared.keys() >= FOR_MEMBERS
    for route in screens.declared.keys() - FOR_MEMBERS:
        visitor.get(path_of(route), 403)
        if route in DIALOGS:
            visitor.do(route.removeprefix("do/"), "x", status=403)


def test_a_reader_can_change_nothing_of_the_project(reader):
    for route in set(DIALOGS) - {"do/add-keypair", "do/delete-keypair"}:
        Visitor(reader).do(route.removeprefix("do/"), "x", status=403)


def test_a_member_sees_only_their_own_project_and_no_host(member, stranger, boot):
    ours, theirs = boot(member, name="ours"), boot(stranger, name="theirs")
    mac = Port.objects.get(device_id=theirs).mac_address
    Image.objects.update(owner=stranger.project_id)
    Network.objects.update(project_id=stranger.project_id)
    visitor = Visitor(member)
    seen = "".join(map(visitor.whole, ("/", "/servers", f"/servers/{ours}", "/images", "/networks")))
    seen += visitor.panel("servers", project=stranger.project_id)
    seen += "".join(visitor.panel("found", **{"for": words}) for words in ("e", "10.0.", theirs, mac))
    assert "ours" in seen
    assert not re.search("theirs|elsewhere|stranger|cell[12]-host", seen)
    for name in ("server", "timeline", "ports", "console-log"):
        visitor.panel(name, 404, id=theirs)
    visitor.panel("servers", 403, id=record(ours).host)
    visitor.panel("quota", 403, id=stranger.project_id)
    assert "theirs" not in visitor.do("delete-servers", theirs, status=409)
    assert show(stranger, theirs)["status"] == "ACTIVE"


@pytest.mark.parametrize(
    "headers",
    [{}, {"X-CSRFToken": "b" * 32}, {"X-CSRFToken": CSRF, "Origin": "https://elsewhere.example"}],
    ids=["no token", "another token", "another site"],
)
def test_no_action_is_taken_without_this_sites_csrf_token(admin, headers):
    for route in DIALOGS:
        response = Visitor(admin).client.post(path_of(route), {"name": "forged"}, headers=headers)
        assert (response.status_code, "Nothing was changed" in response.text) == (403, True), route
    assert not Project.objects.filter(name="forged").exists()


def test_a_get_changes_nothing(admin, cloud):
    with cloud.queries() as statements:
        for route in DIALOGS:
            Visitor(admin).client.get(path_of(route), {"id": "cell1", "name": "forged"})
    assert not [each for each in statements if re.match("INSERT|UPDATE|DELETE", each)]


def test_a_mangled_address_is_refused_or_ignored_and_never_fails(admin, hosts):
    visitor = Visitor(admin)
    names = ["id", "q", "for", "page", "after", "sort", "status", "state", "project", "resources", "traits"]
    for junk in ("\0", "²/-:%"):
        for route in screens.declared:
            response = visitor.client.get(path_of(route), dict.fromkeys(names, junk))
            assert response.status_code < 500, (route, junk)


def test_hostile_names_stay_text_under_a_strict_policy_on_every_page(admin, boot, hosts):
    lift_quota(admin)
    host = hosts["cell1-host1"]
    server, queued = (boot(admin, name=HOSTILE, host=host.name) for _ in range(2))
    node = nodes.enrol(SYSTEM, {"name": "n", "driver": "fake-hardware", "resource_class": HOSTILE})
    nodes.begin_maintenance(SYSTEM, node, HOSTILE)
    allocations.allocate(SYSTEM, allocations.Request(resource_class=HOSTILE))
    run_operations()
    stall(host)
    migrate(admin, server), migrate(admin, queued)
    advance()
    host_actions.set_status(SYSTEM, host_queries.mapping_named(host.name), disabled=True, reason=HOSTILE)
    Host.objects.using("cell1").update(warnings=[HOSTILE])
    Project.objects.filter(pk=admin.project_id).update(name=HOSTILE, description=HOSTILE)
    User.objects.filter(pk=admin.user_id).update(name=HOSTILE)
    Flavor.objects.filter(flavorid="2").update(name=HOSTILE, extra_specs={HOSTILE: HOSTILE, "items": "x"})
    Image.objects.update(name=HOSTILE)
    Network.objects.update(name=HOSTILE)

    visitor = Visitor(admin)
    ids = {"servers": server, "hosts": host.name, "providers": str(host.uuid), "projects": admin.project_id}
    shown = {
        route: visitor.whole(path_of(route, ids.get(route.partition("/")[0], "")))
        for route, screen in screens.declared.items()
        if isinstance(screen, screens.Page) and not route.endswith(".yaml")
    }
    shown["search"] = visitor.whole("/search", **{"for": HOSTILE})
    shown["launch"] = visitor.do("launch", status=400, name=HOSTILE, user_data="</textarea>" + HOSTILE)
    shown["delete"] = visitor.get("/do/delete-servers", id=server).text
    shown["drain"] = visitor.get("/do/drain-host", id=host.name).text
    for name, markup in shown.items():
        assert "&lt;img src=x onerror=alert(1)&gt;{{ 7|add:7 }}" in markup, name
        assert "<img src=x" not in markup, name
        assert not re.search(r"<style|\sstyle=|<script(?![^>]* src=\"/static/)|\shx-on", markup), name

    for path in ("/", "/panels/servers", "/do/launch"):
        policy = visitor.get(path)["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self'; style-src 'self'" in policy
        assert "unsafe" not in policy and "frame-ancestors 'none'" in policy
