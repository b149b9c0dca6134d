import re
import time

import yaml

from baremetal.actions import nodes
from baremetal.models import Allocation, Node
from cloudsite.console import screens
from cloudsite.core.db import CONTROL, DatabaseUnavailable, deadlines
from cloudsite.core.policy import SYSTEM
from cloudsite.network.models import Port
from cloudsite.network.seed import seed_public
from cloudsite.web import login
from compute.actions import boot as booting
from compute.actions.hosts import set_status
from compute.models import Flavor
from compute.queries.hosts import mapping_named
from tests.console.visiting import CSRF, Visitor
from tests.kit.compute import lift_quota, record, show
from tests.kit.hosts import add_host, enter_worker
from tests.network.building import Neutron

LISTS = ["/", "/servers", "/hosts", "/cells", "/migrations", "/providers", "/nodes", "/operations"]
LISTS += ["/projects", "/users", "/images", "/flavors", "/networks", "/keypairs", "/upgrades", "/account"]
LISTS += ["/volumes", "/snapshots", "/backends", "/routers", "/floating-ips", "/security-groups", "/topology"]
LISTS += ["/aggregates", "/recovery", "/server-groups", "/allocations"]


def names_in(markup):
    return re.findall(r'aria-label="Select (?!all)([^"]+)"', markup)


def test_an_empty_cloud_says_what_to_do_next_to_a_system_admin(system_admin):
    visitor = Visitor(system_admin)
    shown = {path: visitor.whole(path) for path in LISTS}
    assert "No worker serves" in shown["/"]
    assert "manage.py host add" in shown["/hosts"]
    assert "Choose one at the top" in visitor.get("/do/launch").text


def test_servers_are_filtered_sorted_and_paged_by_the_address(member, hosts, flavors, image, network):
    lift_quota(member)
    ids = booting.boot(member.caller, booting.Order("web", image, "1", "auto", max_count=52)).servers
    visitor = Visitor(member)
    first = visitor.panel("servers", sort="name")
    assert "1\u201350 of 52" in first and "sort=name&amp;page=2" in first
    everything = names_in(first) + names_in(visitor.panel("servers", sort="name", page=2))
    assert everything == sorted(f"web-{number}" for number in range(1, 53))
    assert names_in(visitor.panel("servers", q="WEB-5", sort="-name")) == [
        "web-52",
        "web-51",
        "web-50",
        "web-5",
    ]
    address = show(member, ids[0])["addresses"]["private"][0]["addr"]
    for words in (address, str(ids[0])):
        assert names_in(visitor.panel("servers", q=words)) == ["web-1"]
    assert "No server matches" in visitor.panel("servers", status="SHUTOFF")


def test_a_numbered_table_keeps_within_its_pages(admin):
    Allocation.objects.bulk_create(Allocation(name=f"a{number}") for number in range(21))
    visitor = Visitor(admin)
    for asked, first, links in (("0", 1, "2"), ("x", 1, "2"), ("2", 11, "13"), ("99", 21, "2")):
        shown = visitor.panel("allocations", allocations=asked)
        assert f"<span>{first}\u2013{min(first + 9, 21)} of 21</span>" in shown
        assert re.findall(r'href="\?allocations=(\d+)', shown) == list(links)


def test_a_down_cell_is_shown_as_unknown_with_whom_it_hurts(fragile_cloud, admin, boot):
    enter_worker()
    lost, _ = boot(admin, name="lost", host="cell2-host1"), boot(admin, name="safe", host="cell1-host1")
    visitor, address = Visitor(admin), show(admin, lost)["addresses"]["private"][0]["addr"]
    with fragile_cloud.outage("cell2", "stopped"):
        shown = {path: visitor.whole(path) for path in LISTS}
        one, host, neighbour = map(
            visitor.whole, (f"/servers/{lost}", "/hosts/cell2-host1", "/hosts/cell1-host2")
        )
        unknown = visitor.panel("servers", status="UNKNOWN", project=admin.project_id)
        assert f"unknown-{lost}" in unknown and names_in(unknown) == []
        assert "in a cell that is down" in visitor.do("delete-servers", lost, status=409)
        for words in (lost, address):
            assert f"/servers/{lost}" in visitor.panel("found", **{"for": words})
            assert f"unknown-{lost}" in visitor.panel("servers", q=words)
    assert "Cell cell2 is down" in shown["/"] and "1 server of admin cannot be managed" in shown["/"]
    assert "Affected by cell2" in shown["/cells"]
    assert f"unknown-{lost}" in shown["/servers"] and names_in(shown["/servers"]) == ["safe"]
    assert shown["/hosts"].count('<a class="tile unknown') == 2
    assert "This list is incomplete" in shown["/migrations"]
    assert "m1.tiny" in one and 'title="Its cell is down."' in one
    assert one.count("Unknown until its cell answers") == 2
    assert "its state is unknown" in host and "512 MiB of" in host and "Unknown until cell2" in host
    assert "No server is on this host" in neighbour and "cell2" not in neighbour
    assert "at least</span>1" in shown["/"] and "at least</span>0" not in shown["/"] + shown["/operations"]


def test_a_down_host_is_shown_with_whom_it_hurts_and_on_its_servers(admin, boot):
    enter_worker()
    server = boot(admin, host="cell1-host1")
    set_status(SYSTEM, mapping_named("cell1-host1"), forced_down=True)
    visitor = Visitor(admin)
    assert "1 server of admin may have stopped." in visitor.panel("attention")
    assert "Host down" in visitor.panel("servers")
    assert "the guest may have stopped" in visitor.panel("server", id=server)
    assert "Unknown until its host answers" in visitor.panel("console-log", id=server)


def test_without_the_control_database_panels_and_forms_keep_what_they_show(admin, monkeypatch):
    def fail(request):
        raise DatabaseUnavailable(CONTROL)

    monkeypatch.setattr(login, "caller_of", fail)
    visitor = Visitor(admin)
    assert "The control database cannot be reached" in visitor.get("/servers", 503).text
    assert visitor.get("/panels/servers", 503)["HX-Reswap"] == "none"
    assert "data-close" in visitor.get("/do/launch", 503).text
    sent = visitor.client.post("/do/launch", headers={"X-CSRFToken": CSRF})
    assert sent["HX-Retarget"] == "#dialog-problem" and "<form" not in sent.text


def test_a_panel_gives_the_control_database_a_few_seconds_and_a_dialog_all_of_its_time(admin, monkeypatch):
    def fail(request):
        allowed.append(deadlines.end_of_call(deadlines.CONTROL_TIMEOUT) - time.monotonic())
        raise DatabaseUnavailable(CONTROL)

    allowed = []
    monkeypatch.setattr(login, "caller_of", fail)
    Visitor(admin).get("/panels/attention", 503), Visitor(admin).get("/do/launch", 503)
    assert allowed[0] <= screens.LOGIN_SECONDS < allowed[1]


def test_hosts_are_sorted_by_the_resource_of_the_column(admin, boot):
    add_host("cramped", vcpus=1), add_host("forgetful", memory_mb=2048)
    boot(admin, host="cramped"), boot(admin, host="forgetful")
    for sort, first in (("-VCPU", "cramped"), ("-MEMORY_MB", "forgetful")):
        assert re.search('id="host-([^"]+)', Visitor(admin).panel("hosts", sort=sort))[1] == first


def test_search_finds_a_server_by_its_port_and_a_node_by_its_bmc(admin, boot):
    server, port = boot(admin), Port.objects.get()
    node = nodes.enrol(SYSTEM, {"name": "n", "driver": "fake-hardware"})
    Node.objects.update(driver_info={"redfish_address": "https://bmc7.invalid"})
    for words, link in ((port.mac_address.upper(), server), (port.id, server), ("bmc7.inv", node.uuid)):
        assert f'{link}"><strong>' in Visitor(admin).panel("found", **{"for": words})


def test_a_server_that_no_host_took_shows_the_funnel_only_to_an_admin(admin, member, boot):
    Flavor.objects.create(flavorid="big", name="big", vcpus=1, memory_mb=512, root_gb=9000)
    server = boot(member, flavorRef="big")
    for_admin, for_member = (Visitor(each).whole(f"/servers/{server}") for each in (admin, member))
    assert "4 had no room for 9000 DISK_GB" in for_admin and 'class="funnel"' in for_admin
    assert "No host can take it" in for_member and "-host" not in for_member.replace("icon-hosts", "")


def test_would_this_fit_counts_the_hosts_that_each_constraint_removes(admin, hosts, flavors):
    add_host("small", vcpus=1, memory_mb=1024)
    visitor = Visitor(admin)
    answer = visitor.panel("fit", flavor="2")
    assert "Yes, on 4 hosts." in answer and "1 had no room for 2048 MEMORY_MB" in answer
    assert "5 lacked HW_CPU_X86_AVX2" in visitor.panel("fit", resources="vcpu:1", traits="HW_CPU_X86_AVX2")
    assert "is not an amount" in visitor.panel("fit", 400, resources="lots")


def test_a_provider_lists_its_consumers_by_name(admin, boot, hosts):
    server = boot(admin, name="db")
    assert ">db</a>" in Visitor(admin).whole(f"/providers/{hosts[record(server).host].uuid}")


def test_clouds_yaml_names_the_user_and_the_project_and_holds_no_secret(member):
    text = Visitor(member).get(f"/projects/{member.project_id}/clouds.yaml").text
    assert yaml.safe_load(text)["clouds"]["cloudsite"]["auth"] == {
        "auth_url": "http://testserver/identity/v3",
        "username": "demo",
        "user_domain_id": "default",
        "project_id": member.project_id,
    }


def test_no_page_makes_more_queries_in_a_larger_cloud(cloud, admin, boot):
    def count():
        counts = {}
        for path in LISTS:
            visitor.whole(path)  # For the caches.
            with cloud.queries() as statements:
                visitor.whole(path)
            counts[path] = len(statements)
        return counts

    visitor = Visitor(admin)
    boot(admin, host="cell1-host1"), boot(admin, host="cell2-host1")
    before = count()
    for number in range(3):
        boot(admin, host=add_host(f"more{number}").name)
    assert count() == before


def test_external_and_tunnelled_networks_and_floating_ips_are_shown(admin, member, boot, routing):
    public, server, neutron = str(seed_public().id), boot(member), Neutron(member)
    floating = neutron.floating_ip({"id": public}, *neutron.list("port"))["floating_ip_address"]
    Neutron(admin).create("network", **{"provider:network_type": "geneve"})
    visitor, operator = Visitor(member), Visitor(admin)

    assert "External" in visitor.whole("/networks") and "physnet1" not in visitor.whole("/networks")
    assert "A tunnel" in operator.whole("/networks")
    assert floating in visitor.whole("/servers")
    assert f"{floating}</code> <small>floating" in visitor.whole(f"/servers/{server}")
    for each in (visitor, operator):
        assert public not in each.get("/do/launch").text
