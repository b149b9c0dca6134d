import re

import pytest
from django.core.exceptions import ImproperlyConfigured

from compute import console_urls
from compute.console_urls import CONSOLE_URL, OTHER_ORIGINS
from compute.drivers.simulator import Effect
from compute.models import ConsoleToken
from compute.store import console_tokens, simulated_faults
from tests.compute.actions.looking import host_of
from tests.kit.compute import act, compute, delete
from tests.kit.consoles import ask, token_in, url_for

SCREEN = r"https://consoles\.example:6080/vnc_lite\.html\?path=%3Ftoken%3D[0-9a-f]{64}"
SERIAL = r"wss://consoles\.example:6080/\?token=[0-9a-f]{64}"


@pytest.fixture(autouse=True)
def _proxy(set_option):
    set_option(CONSOLE_URL, "https://consoles.example:6080/")


def test_urls_have_novas_shapes_at_every_version(member, boot):
    server = boot(member)
    for protocol, kind, action, shape in (
        ("vnc", "novnc", "os-getVNCConsole", SCREEN),
        ("serial", "serial", "os-getSerialConsole", SERIAL),
    ):
        new = ask(member, server, protocol).json()["remote_console"]
        old = act(member, server, action, {"type": kind}, version="2.5", status=200).json()["console"]
        assert re.fullmatch(shape, new.pop("url")) and new == {"protocol": protocol, "type": kind}
        assert re.fullmatch(shape, old.pop("url")) and old == {"type": kind}
        act(member, server, action, {"type": kind}, version="2.6", status=404)
    compute(member, "2.5").post(f"/servers/{server}/remote-consoles", {}, status=404)


def test_other_kinds_of_console_are_refused_by_name(member, boot):
    path = f"/servers/{boot(member)}/remote-consoles"

    def refusal(protocol, kind):
        return (
            compute(member)
            .post(path, {"remote_console": {"protocol": protocol, "type": kind}}, status=400)
            .text
        )

    for protocol, kind in (
        ("spice", "spice-html5"),
        ("rdp", "rdp-html5"),
        ("mks", "webmks"),
        ("vnc", "xvpvnc"),
    ):
        assert f"Unavailable console type {kind}" in refusal(protocol, kind)
    assert "For vnc it is novnc" in refusal("vnc", "serial")
    assert not ConsoleToken.objects.exists()


def test_a_console_needs_a_proxy_a_running_guest_and_a_host_that_answers(member, boot, set_option):
    server, building = boot(member), boot(member, run=False)
    assert "not ready" in ask(member, building, "serial", status=409).text
    act(member, server, "pause")
    ask(member, server, "vnc")
    simulated_faults.inject(host_of(server), "check_screen", Effect.UNREACHABLE, times=1)
    ask(member, server, "vnc", status=503)
    act(member, server, "unpause")
    act(member, server, "os-stop")
    assert "running or paused" in ask(member, server, "serial", status=409).text
    set_option(CONSOLE_URL, "")
    assert "no console proxy" in ask(member, server, "vnc", status=400).text


def test_an_admin_finds_the_server_of_a_token_for_as_long_as_it_is_in_force(admin, member, boot):
    server = boot(member)
    token = token_in(url_for(member, server, "serial"))
    path = f"/os-console-auth-tokens/{token}"
    assert compute(admin).get(path, status=200).json()["console"] == {
        "instance_uuid": server,
        "host": "consoles.example",
        "port": 6080,
        "internal_access_path": None,
    }
    assert "Before 2.31" in compute(admin, "2.30").get(path, status=400).text
    delete(member, server, run=False)
    assert token not in compute(admin).get(path, status=404).text


def test_only_digests_of_a_servers_newest_tokens_are_stored(member, boot, monkeypatch):
    monkeypatch.setattr(console_tokens, "KEPT_PER_SERVER", 2)
    server = boot(member)
    other = token_in(url_for(member, boot(member), "serial"))
    tokens = [token_in(url_for(member, server, "serial")) for _ in range(3)]
    stored = list(ConsoleToken.objects.values())
    assert {row["digest"] for row in stored} == set(map(console_tokens.digest, [other, *tokens[1:]]))
    assert not any(token in str(stored) for token in tokens)


@pytest.mark.parametrize("url", ["a.example", "ws://a.example", "http://a.example/vnc", "http://a.example:x"])
def test_a_proxys_url_must_be_a_bare_site(set_option, url):
    set_option(CONSOLE_URL, url)
    with pytest.raises(ImproperlyConfigured, match="CLOUDSITE_CONSOLE_URL"):
        console_urls.proxy()


def test_origins_are_written_as_a_browser_sends_them(set_option):
    set_option(OTHER_ORIGINS, "https://Dashboard.example:443/, http://[::1]:8080")
    expected = {"https://consoles.example:6080", "https://dashboard.example", "http://[::1]:8080"}
    assert console_urls.origins() == expected
