import re

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.live, pytest.mark.long]

PAGES = ["/", "/servers", "/hosts", "/cells", "/migrations", "/providers?flavor=r1.4xlarge", "/nodes"]
PAGES += ["/operations", "/upgrades", "/projects", "/users", "/images", "/flavors", "/networks", "/keypairs"]
PAGES += ["/audit?run=1", "/search?for=web", "/account", "/allocations", "/aggregates", "/recovery"]
PAGES += [
    "/volumes",
    "/snapshots",
    "/backends",
    "/server-groups",
    "/routers",
    "/floating-ips",
    "/security-groups",
]
PAGES += ["/topology?from=internet&to=spark-1&port=22", "/nodes/storage-03", "/hosts/cell1-a1"]
TOO_WIDE = """[document.documentElement, ...document.querySelectorAll(".scroll")]
  .some((each) => each.scrollWidth > each.clientWidth)"""


def test_an_operator_aborts_a_queued_migration(operator):
    page = operator.page
    operator.open("/migrations")
    waiting = page.locator("#panel-queues tr", has_text="Queued")
    expect(waiting).to_have_count(3)
    name = waiting.last.locator(".name").inner_text()
    operator.press(f"Abort {name}")
    expect(operator.dialog).to_contain_text(f"Abort the migration of {name}?")
    operator.check_accessibility()
    operator.press("Abort the migration")
    expect(waiting).to_have_count(2)
    expect(page.locator("#panel-moves tr", has_text=name)).to_contain_text("Cancelled")


def test_a_member_launches_a_server_after_a_refusal_and_sees_it_become_active(tab, demo):
    page = tab.page
    tab.log_in(demo.member)
    expect(page.get_by_role("navigation")).not_to_contain_text("Hosts")
    tab.press("Launch server")
    tab.dialog.get_by_label("Name").fill("<b>first</b>")
    tab.dialog.get_by_text("More options").click()
    tab.dialog.get_by_label("How many").fill("99")
    tab.press("Launch")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("over the project's quota")
    tab.check_accessibility()
    tab.dialog.get_by_label("How many").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>first</b> Active")
    tab.check_accessibility()


def test_a_refresh_keeps_the_focus_the_selection_and_typed_text(operator, demo):
    page = operator.page
    demo.admin.boot("kept-1")
    operator.open("/servers")
    page.get_by_label("Filter servers").fill("kept")
    expect(page.locator("[data-row]")).to_have_count(1)
    expect(page).to_have_url(re.compile(r"/servers\?q=kept$"))
    box = page.get_by_label("Select kept-1")
    box.check()
    demo.admin.boot("kept-2")  # Its row comes in above.
    expect(page.get_by_label("Select kept-2")).to_be_visible()
    expect(box).to_be_checked()
    expect(box).to_be_focused()
    expect(page.get_by_label("Filter servers")).to_have_value("kept")
    operator.confirm("Stop")
    expect(page.locator("tr", has_text="kept-1")).to_contain_text("Shutoff")


def test_an_operator_previews_a_drain_follows_it_and_restores_the_host(operator, demo):
    page = operator.page
    demo.manage("host", "add", "spare", "--cell=cell1")
    demo.admin.boot("mover", host="spare")
    operator.open("/hosts/spare")
    operator.press("Drain")
    expect(operator.dialog.get_by_role("listitem")).to_contain_text("moverto cell1-")
    operator.press("Start the drain")
    expect(page.locator("#drain")).to_contain_text("Drained")
    expect(page.get_by_text("This host is empty")).to_be_visible()
    operator.check_accessibility()
    operator.confirm("Restore")
    expect(page.get_by_role("heading", level=1)).to_have_text("spare Up")


def test_an_operator_allocates_a_node(operator):
    operator.open("/nodes")
    operator.press("Allocate")
    operator.dialog.get_by_label("Name").fill("build-box")
    operator.dialog.get_by_label("Resource class").select_option("compute")
    operator.press("Allocate", operator.dialog)
    expect(operator.page.locator("tr", has_text="build-box")).to_contain_text(
        re.compile(r"Active\s+compute-")
    )


def test_a_frozen_cell_goes_down_and_comes_back_without_a_reload(operator, demo):
    page = operator.page
    operator.open("/cells")
    health = page.locator("#cell-cell2 .status")
    expect(health).to_have_text("Up")
    with demo.outage("freeze", "cell2"):
        expect(health).to_have_text("Down")
        expect(page.locator("#outage-cell2")).to_contain_text("analytics")
        operator.check_accessibility()
        page.locator("#outage-cell2").get_by_role("link").first.click()
        expect(page.locator("#why-unknown")).to_contain_text("cell2 does not answer")
        operator.check_accessibility()
        operator.open("/")
        expect(page.locator("#concerns")).to_contain_text("Cell cell2 is down")
    expect(page.locator("#health-cell2 .status")).to_have_text("Up")
    expect(page.locator("#concerns")).not_to_contain_text("Cell cell2 is down")


def test_every_page_is_accessible_and_fits_a_phone(operator, demo):
    page, faults = operator.page, {}
    (provider,) = demo.admin.get("/placement/resource_providers?name=cell1-a1").json()["resource_providers"]
    details = [f"/providers/{provider['uuid']}", f"/projects/{demo.admin.project_id}"]
    for kind, path in (
        ("volumes", "/volume/v3/volumes?all_tenants=1"),
        ("networks", "/network/v2.0/networks"),
        ("security_groups", "/network/v2.0/security-groups"),
    ):
        details.append(f"/{kind.replace('_', '-')}/{demo.admin.get(path).json()[kind][0]['id']}")
    for number, path in enumerate(PAGES + details):
        # Every page is made of the same parts, so the two themes can take turns.
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        page.set_viewport_size({"width": 1280, "height": 800})
        operator.open(path)
        failed_panels = page.locator(".live > .notice.bad:not(#verdict)")
        found = operator.serious_findings() + failed_panels.all_inner_texts()
        page.set_viewport_size({"width": 375, "height": 700})
        if page.evaluate(TOO_WIDE):
            found.append("It, or a table in it, is wider than a phone.")
        if found:
            faults[path] = found
    assert not faults, faults
