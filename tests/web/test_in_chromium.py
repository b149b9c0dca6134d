"""The browsable API's scripts, in a real browser, under the real Content-Security-Policy."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.conftest import Tab

pytestmark = [pytest.mark.browser, pytest.mark.live]


@pytest.fixture
def page(embedded_cloud):
    """At the index, as an admin. Any message in the console, such as a violation's, fails the test."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(base_url=embedded_cloud.url)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: problems.append(message.text))

        page.goto("/login?next=/cloudsite/v1/")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(embedded_cloud.admin.password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("**/cloudsite/v1/")
        yield page
    assert not problems


def pick(page, label, **option):
    with page.expect_navigation():
        page.get_by_label(label, exact=label == "Project").select_option(**option)


def test_an_admin_logs_in_sends_a_body_picks_a_microversion_and_logs_out(page):
    page.get_by_role("link", name="roles", exact=True).click()
    page.get_by_text("Send a request").click()
    page.get_by_label("Method").select_option("POST")
    page.get_by_label("POST body").fill('{"role": {"name": "made in a browser"}}')
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#reply")).to_contain_text("201 Created", timeout=30_000)

    page.goto("/placement/resource_providers")
    expect(page.locator("#answer pre")).to_contain_text("root_provider_uuid")
    with page.expect_navigation():
        page.get_by_label("Microversion").select_option("1.0")
    expect(page.locator("#answer pre")).not_to_contain_text("root_provider_uuid")

    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")


def test_after_back_the_pickers_show_what_the_page_was_answered_with(page):
    page.goto("/placement/resource_providers")
    pick(page, "Microversion", value="1.4")
    page.get_by_role("link", name="resource_classes").click()
    pick(page, "Microversion", value="1.20")
    page.go_back()
    page.wait_for_url("**/resource_providers")
    expect(page.get_by_label("Microversion")).to_have_value("1.20")
    expect(page.locator(".headers")).to_contain_text("placement 1.20")

    pick(page, "Project", value="system")
    page.go_back()
    expect(page.get_by_label("Project", exact=True)).to_have_value("system")


def test_a_route_that_cannot_be_read_is_offered_on_the_page_above_it(page):
    page.goto("/compute/v2.1/flavors/1")
    page.get_by_text("Send a request").click()
    page.get_by_label("Method").select_option("POST action")
    expect(page.get_by_label("Path")).to_have_value("/compute/v2.1/flavors/1/action")
    expect(page.get_by_label("POST action body")).to_be_visible()
    page.get_by_label("Method").select_option("GET")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#reply")).to_contain_text("200 OK", timeout=30_000)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_pages_are_accessible(page, scheme):
    page.emulate_media(color_scheme=scheme)
    for path in ("/cloudsite/v1/", "/compute/v2.1/flavors/1"):
        page.goto(path)
        Tab(page).check_accessibility()
