"""Chromium on one `up --postgres` that `manage.py demo` has filled. A script's error fails the test."""

import shutil

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from cloudsite.identity.authentication import BROWSER_COOKIE
from tests.kit.live import BUSY, PATIENCE, LiveCloud

# axe's time goes into the contrast of each piece of text, so of rows built alike it gets only the first.
SERIOUS = """async () => {
  const shape = (row) => [row, ...row.querySelectorAll("*")]
    .map((each) => [each.tagName, each.getAttribute("class"), each.getAttributeNames(), !each.textContent]);
  const seen = new Set();
  const repeats = [...document.querySelectorAll("tbody tr, .list > li, a.tile, .rooms a, .side a")]
    .filter((row) => seen.size === seen.add(String([row.parentNode.className, shape(row)])).size);
  return (await axe.run({exclude: repeats}, {resultTypes: ["violations"]})).violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 200)} ${each.nodes[0].failureSummary}`);
}"""


class Tab:
    def __init__(self, page):
        self.page = page
        self.dialog = page.get_by_role("dialog")
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("console", self._note)

    def log_in(self, client):
        self.page.goto("/")
        self.page.get_by_label("User name").fill(client.user)
        self.page.get_by_label("Password").fill(client.password)
        self.press("Log in")
        expect(self.page.get_by_role("heading", name="Overview")).to_be_visible()

    def open(self, path):
        self.page.goto(path)
        self.page.wait_for_selector(".loading", state="detached")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def confirm(self, name, submit=None):
        """Press a button, and then the one in its dialog."""
        self.press(name)
        self.press(submit or name, self.dialog)
        expect(self.dialog).to_be_hidden()

    def go(self, link):
        self.page.get_by_role("link", name=link, exact=True).first.click()

    def check_accessibility(self):
        found = self.serious_findings()
        assert not found, f"{self.page.url}: {found}"

    def serious_findings(self):
        self.page.wait_for_selector(".loading", state="detached")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE_SCRIPT)
        return self.page.evaluate(SERIOUS)

    def _note(self, message):
        # Chromium reports each refusal that the console goes on to show. Those are not a script's errors.
        refusal = (
            message.text.startswith("Failed to load resource") and "/static/" not in message.location["url"]
        )
        if message.type == "error" and not refusal:
            self.errors.append(message.text)


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """A cloud of its own: the demo adds hosts, and these tests drain one."""
    options = "--postgres", "--migration-seconds=1"
    with LiveCloud(tmp_path_factory.mktemp("demo") / "cloud", *options, settings=BUSY) as cloud:
        cloud.manage("demo")
        yield cloud


@pytest.fixture(scope="package")
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(demo, chromium):
    with chromium.new_context(base_url=demo.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        tab = Tab(context.new_page())
        yield tab
    assert tab.errors == []


@pytest.fixture
def operator(tab, demo):
    """Logged in already."""
    tab.page.context.add_cookies([{"name": BROWSER_COOKIE, "value": demo.admin.token, "url": demo.url}])
    return tab
