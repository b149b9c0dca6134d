import pytest
from playwright.sync_api import expect

from tests.browser.conftest import Tab
from tests.kit.consoles import live_url_for, token_in
from tests.kit.live import BUSY, PATIENCE, LiveCloud
from tests.kit.waiting import eventually
from tests.libvirt import echo_guest

pytestmark = [pytest.mark.browser, pytest.mark.live]

LIT_PIXELS = """(canvas) => canvas.width && canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data
  .filter((value, index) => index % 4 === 1 && value > 127).length"""


def type_into_the_screen(page, frame=None):
    frame = frame or page
    expect(frame.get_by_role("status")).to_have_text("Connected")
    canvas = frame.locator("canvas")
    before = eventually(lambda: canvas.evaluate(LIT_PIXELS), "the first picture")
    page.keyboard.type("hello")
    eventually(lambda: canvas.evaluate(LIT_PIXELS) > before, "the letters to show")


@pytest.mark.long
def test_a_servers_page_shows_its_screen_and_its_serial_port(operator, demo):
    page, requests = operator.page, []
    server = demo.admin.boot("typed-at")
    page.on("request", lambda request: requests.append(request))
    operator.open(f"/servers/{server}")
    operator.press("Screen")
    frame = page.frame_locator("#guest iframe")
    type_into_the_screen(page, frame)
    token = token_in(page.locator("#guest iframe").get_attribute("src"))
    assert not [each.url for each in requests if token in each.headers.get("referer", "")]
    page.keyboard.press("Shift+Escape")
    expect(frame.locator("header")).to_be_focused()

    operator.press("Serial console")
    expect(frame.locator(".xterm-rows")).to_contain_text("typed-at is simulated.")
    page.keyboard.type("uptime")
    expect(frame.locator(".xterm-rows")).to_contain_text("uptime")

    demo.admin.delete_server(server)
    expect(frame.get_by_role("status")).to_contain_text("The server")
    operator.press("Reconnect", frame)
    expect(frame.get_by_role("status")).to_contain_text("ask for a new one")
    assert "403" in operator.errors.pop()  # Chromium's own report of the refusal.


@pytest.mark.libvirt
@pytest.mark.extended
def test_typing_into_novnc_changes_a_real_guests_screen(lab, chromium, tmp_path):
    options = "--cells=1", f"--libvirt={lab.machines[0].over_ssh()}"
    with LiveCloud(tmp_path / "cloud", *options, settings=BUSY) as cloud, chromium.new_context() as context:
        admin = cloud.admin
        fields = {"name": "echo", "disk_format": "raw", "container_format": "bare"}
        image = admin.post("/image/v2/images", json=fields, expect=201).json()["id"]
        binary = {"Content-Type": "application/octet-stream"}
        admin.put(f"/image/v2/images/{image}/file", data=echo_guest.DISK, headers=binary, expect=204)
        server = admin.boot(imageRef=image, networks="none")

        def log():
            path = f"/compute/v2.1/servers/{server}/action"
            return admin.post(path, json={"os-getConsoleOutput": {}}, expect=200).json()["output"]

        try:
            eventually(lambda: echo_guest.READY in log(), "the guest to start")
            context.set_default_timeout(PATIENCE * 1000)
            tab = Tab(context.new_page())
            tab.page.goto(live_url_for(admin, server, "vnc"))
            type_into_the_screen(tab.page)
            eventually(lambda: log().endswith("hello"), "the guest to have read the keys")
            assert tab.errors == []
        finally:
            admin.delete_server(server)
