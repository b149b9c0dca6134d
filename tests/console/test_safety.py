"""What must hold of every screen, whichever are declared."""

import re

import pytest
from django.test import Client

from baremetal.actions import allocations, nodes
from cloudsite.console import pages, screens  # noqa: F401
from cloudsite.core.policy import SYSTEM
from cloudsite.identity.models import Project, User
from cloudsite.images.models import Image
from cloudsite.network.models import Network, Port, Router, SecurityGroup
from cloudsite.network.seed import seed_public
from compute.actions import hosts as host_actions
from compute.models import Flavor, Host
from compute.queries import hosts as host_queries
from tests.console.visiting import CSRF, Visitor
from tests.kit.compute import lift_quota, record, show
from tests.kit.migrations import advance, migrate, stall
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume

HOSTILE = "\"'><img src=x onerror=alert(1)>{{ 7|add:7 }}"
DIALOGS = [route for route in screens.declared if route.startswith("do/")]
words = str.split
# Written out, so that a new screen is closed to members until someone decides otherwise.
PERSONAL = {
    "do/add-keypair",
    "do/delete-keypair",
    "do/change-password",
    "do/create-credential",
    "do/delete-credential",
}
FOR_MEMBERS = {
    "",
    *PERSONAL,
    *("do/keep-volume", "do/edit-subnet", "do/delete-loose-port"),
    *("server-groups", "panels/server-groups", "do/create-server-group", "do/delete-server-group"),
    *words("""
            search servers servers/<id> images flavors keypairs account projects projects/<id>
            projects/<id>/clouds.yaml volumes volumes/<id> snapshots networks networks/<id> routers
            floating-ips security-groups security-groups/<id> topology
        """),
    *(
        f"panels/{name}"
        for name in words("""
            attention activity found project quota credentials servers server timeline ports connect
            console-log server-volumes images flavors keypairs volumes volume snapshots networks network
            routers floating-ips security-groups security-group topology reach
        """)
    ),
    *(
        f"do/{verb}-servers"
        for verb in words("""
            start stop reboot reset pause unpause suspend resume shelve unshelve unrescue confirm revert
            unlock restore delete destroy
        """)
    ),
    *(f"do/{verb}-server" for verb in words("edit tag describe lock resize rebuild rescue snapshot back-up")),
    *(
        f"do/{verb}-volume"
        for verb in words("create clone edit extend upload delete attach add detach snapshot revert")
    ),
    *(
        f"do/{name}"
        for name in words("""
            launch open-screen open-serial upload-image edit-image delete-image edit-snapshot
            copy-snapshot delete-snapshot create-network edit-network delete-network add-subnet
            delete-subnet attach-interface detach-interface create-router edit-router delete-router
            connect-subnet disconnect-subnet allocate-ip associate-ip disassociate-ip release-ip
            add-floating-ip create-group edit-group delete-group add-rule delete-rule join-group
            leave-group
        """)
    ),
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
    for route in set(DIALOGS) - PERSONAL:
        Visitor(reader).do(route.removeprefix("do/"), "x", status=403)


def test_a_member_sees_only_their_own_project_and_no_host(member, stranger, boot):
    ours, theirs = boot(member, name="ours"), boot(stranger, name="theirs")
    mac = Port.objects.get(device_id=theirs).mac_address
    Image.objects.update(owner=stranger.project_id)
    Network.objects.update(project_id=stranger.project_id)
    visitor = Visitor(member)
    seen = "".join(map(visitor.whole, ("/", "/servers", f"/servers/{ours}", "/images", "/networks")))
    seen += visitor.panel("servers", project=stranger.project_id)
    seen += "".join(visitor.panel("found", **{"for": typed}) for typed in ("e", "10.0.", theirs, mac))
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
    names += ["from", "to", "port"]
    for junk in ("\0", "²/-:%"):
        for route in screens.declared:
            response = visitor.client.get(path_of(route), dict.fromkeys(names, junk))
            assert response.status_code < 500, (route, junk)


def test_hostile_names_stay_text_under_a_strict_policy_on_every_page(admin, boot, hosts, storage, routing):
    lift_quota(admin)
    volume = make_volume(admin, name=HOSTILE, description=HOSTILE)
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
    seed_public()
    Visitor(admin).do("snapshot-volume", volume.pk, name=HOSTILE)
    Visitor(admin).do("create-aggregate", name=HOSTILE)
    for model in (Network, Router, SecurityGroup):
        model.objects.update(name=HOSTILE, description=HOSTILE)

    visitor = Visitor(admin)
    ids = {"servers": server, "hosts": host.name, "providers": str(host.uuid), "projects": admin.project_id}
    ids |= {
        "volumes": str(volume.pk),
        "nodes": "n",
        "networks": str(Port.objects.get(device_id=server).network_id),
    }
    ids["security-groups"] = str(SecurityGroup.objects.get().pk)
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
