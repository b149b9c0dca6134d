"""Whatever becomes of a request, the page says so."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import Tab

pytestmark = [pytest.mark.browser, pytest.mark.live, pytest.mark.long]


def test_saving_while_offline_says_so_and_keeps_what_was_typed(operator):
    page, dialog = operator.page, operator.dialog
    operator.open("/projects")
    operator.press("Create project")
    dialog.get_by_label("Name").fill("written-offline")
    page.context.set_offline(True)
    operator.press("Create project", dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("may or may not have been done")
    page.context.set_offline(False)
    operator.press("Create project", dialog)
    expect(page.get_by_role("heading", level=1)).to_have_text("written-offline")

    page.context.set_offline(True)
    operator.press("Edit")
    expect(page.locator("#toasts")).to_contain_text("Cloudsite does not answer")
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    assert all("htmx:" in each for each in operator.errors)  # Its own report of each request that was lost.
    operator.errors.clear()


def test_an_import_that_is_sent_again_is_answered_again(operator, tmp_path):
    dialog, file = operator.dialog, tmp_path / "nodes.csv"
    file.write_text("name,driver\nagain,nothing\n")
    operator.open("/nodes")
    operator.press("Import")
    dialog.get_by_label("Inventory").set_input_files(file)
    operator.press("Import", dialog)
    expect(dialog).to_contain_text("Line 2")
    file.unlink()  # As an editor does when it saves.
    operator.press("Import", dialog)
    expect(dialog).to_contain_text("the file has changed. Choose it again.")
    expect(dialog).not_to_contain_text("Line 2")
    file.write_text("name,driver\nagain,fake-hardware\n")
    dialog.get_by_label("Inventory").set_input_files(file)
    operator.press("Import", dialog)
    operator.press("Import anyway")
    expect(operator.page.locator("#toasts")).to_contain_text("1 created")
    assert all("htmx:" in each for each in operator.errors)
    operator.errors.clear()


def test_an_upload_shows_its_progress_and_stops_when_it_is_cancelled(operator, demo, tmp_path):
    page, dialog, file = operator.page, operator.dialog, tmp_path / "disk.raw"
    file.write_bytes(bytes(32 * 2**20))
    operator.open("/images")
    operator.press("Upload image")
    dialog.get_by_label("Name").fill("cut-short")
    dialog.get_by_label("File").set_input_files(file)
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 200_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
    operator.press("Upload")
    expect(dialog).to_contain_text("1% sent")
    with page.expect_event("requestfailed", lambda request: "upload-image" in request.url):
        operator.press("Cancel")
    expect(page.locator("#toasts")).to_have_text("The upload was cancelled.")
    assert demo.admin.get("/image/v2/images?name=cut-short").json()["images"] == []
    assert all("htmx:" in each for each in operator.errors)
    operator.errors.clear()


def test_a_tab_whose_project_was_switched_in_another_launches_nothing(tab, demo):
    user, elsewhere = (
        demo.admin.get("/identity/v3/users?name=admin").json()["users"][0],
        demo.member.project_id,
    )
    role = demo.admin.get("/identity/v3/roles?name=member").json()["roles"][0]
    demo.admin.put(f"/identity/v3/projects/{elsewhere}/users/{user['id']}/roles/{role['id']}", expect=204)
    server = demo.admin.boot("left-behind")
    tab.log_in(demo.admin)
    tab.press("Launch server")
    tab.dialog.get_by_label("Name").fill("astray")
    other = Tab(tab.page.context.new_page())
    other.open(f"/servers/{server}")
    other.page.get_by_label("Project").select_option(elsewhere)
    expect(other.page.get_by_text("The virtual machines of project demo.")).to_be_visible()

    tab.press("Launch")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Another tab has switched to project demo")
    expect(tab.page.locator("#other-login")).to_be_visible()
    assert demo.admin.get("/compute/v2.1/servers?all_tenants=1&name=astray").json()["servers"] == []


def test_a_hung_control_database_is_told_on_the_overview(operator, demo):
    operator.open("/")
    with demo.outage("freeze", "control"):
        with operator.page.expect_response(lambda each: each.status == 503) as refused:
            expect(operator.page.locator("#no-control")).to_contain_text("nobody can launch")
        assert refused.value.headers["x-banner"] == "no-control"
        expect(operator.page.locator("#no-control")).to_be_visible()
    expect(operator.page.locator("#no-control")).to_be_hidden()
