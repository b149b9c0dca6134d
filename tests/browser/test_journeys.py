"""Whole jobs, with no client but the browser."""

import re
from types import SimpleNamespace

import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.test_guest_consoles import type_into_the_screen

pytestmark = [pytest.mark.browser, pytest.mark.live, pytest.mark.long]


def download(tab):
    with tab.page.expect_download() as saved:
        tab.press("Download")
    return saved.value


def test_a_new_member_gets_a_server_with_a_volume_and_a_floating_ip_and_opens_its_console(tab, demo):
    page, dialog = tab.page, tab.dialog
    tab.log_in(demo.admin)
    tab.go("Users")
    tab.press("Create user")
    dialog.get_by_label("Name").fill("newcomer")
    dialog.get_by_label("Project").select_option(label="demo")
    tab.press("Create user", dialog)
    auth = yaml.safe_load(download(tab).path().read_text())["clouds"]["cloudsite"]["auth"]
    tab.press("Close")
    tab.press("Log out")
    tab.log_in(SimpleNamespace(user=auth["username"], password=auth["password"]))

    tab.go("Keypairs")
    tab.press("Add keypair")
    dialog.get_by_label("Name").fill("laptop")
    tab.press("Add keypair", dialog)
    page.context.grant_permissions(["clipboard-read"])
    tab.press("Copy")
    assert "PRIVATE KEY" in page.evaluate("navigator.clipboard.readText()")
    assert download(tab).suggested_filename == "laptop.pem"
    tab.check_accessibility()
    tab.press("Close")

    tab.go("Servers")
    tab.press("Launch server")
    dialog.get_by_label("Name").fill("shop")
    expect(dialog.get_by_label("Size in GiB")).to_be_hidden()
    dialog.get_by_label("Volume", exact=True).select_option(label="Add a new, empty volume")
    dialog.get_by_label("Size in GiB").fill("5")
    dialog.get_by_label("Floating IP").select_option(label="A new floating IP")
    tab.press("Launch")
    expect(page.get_by_role("heading", level=1)).to_have_text("shop Active")
    expect(page.locator("#facts")).to_contain_text("laptop")
    expect(page.locator("#volumes")).to_contain_text("shop-data In-use")
    expect(page.locator("#ssh")).to_have_text(re.compile(r"ssh \S+@172\.24\.4\.\d+"))
    expect(page.locator("#closed")).to_contain_text("No rule of shop lets TCP 22 in")
    tab.confirm("Add rule")
    expect(page.locator("#closed")).to_be_hidden()
    page.get_by_text("More", exact=True).click()
    tab.check_accessibility()

    tab.press("Screen")
    type_into_the_screen(page, page.frame_locator("#guest iframe"))
    tab.press("Close the console")
    tab.go("Can this reach that?")
    expect(page.locator("#verdict")).to_contain_text("Yes: TCP 22 from the internet to shop")


def test_an_operator_takes_a_host_from_its_death_to_its_return(operator, demo):
    page, dialog, heading = operator.page, operator.dialog, operator.page.get_by_role("heading", level=1)
    operator.open("/hosts")
    operator.press("Add host")
    dialog.get_by_label("Name").fill("mortal")
    operator.press("Add host", dialog)
    expect(heading).to_have_text("mortal Up")
    demo.admin.boot("ledger", host="mortal", metadata={"HA_Enabled": "True"})
    demo.admin.boot("scratch", host="mortal")

    demo.local("stop", "mortal")
    operator.go("Overview")
    concern = page.locator("#concerns li", has_text=re.compile("mortal is (unreachable|fenc)"))
    concern.get_by_role("link").click()
    expect(heading).to_contain_text("mortal Fenced")
    expect(page.locator("#recovery tr", has_text="ledger")).to_contain_text("Restarted")
    expect(page.locator("#recovery tr", has_text="scratch")).to_contain_text("It is not protected")
    operator.check_accessibility()
    operator.press("Evacuate")
    expect(dialog).to_contain_text("This destroys the local data of 1 server")
    operator.press("Evacuate", dialog)
    expect(page.get_by_text("No server is on this host")).to_be_visible()
    operator.confirm("Restore")
    expect(heading).to_have_text("mortal Up")

    operator.open("/servers?q=scratch")
    expect(page.locator("#servers tbody tr")).to_contain_text("Active")
    operator.open("/recovery")
    expect(page.locator("#recoveries tr", has_text="mortal")).to_contain_text("1 of 1")
