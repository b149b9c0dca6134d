"""The browsable API's scripts, in a real browser, under the real Content-Security-Policy."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = [pytest.mark.browser, pytest.mark.live]


def test_an_admin_logs_in_sends_a_body_picks_a_microversion_and_logs_out(embedded_cloud):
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
    assert not problems
