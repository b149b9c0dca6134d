"""The proxy, in front of simulated guests."""

import http.client
import logging
import socket
import struct
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from django.db.models.functions import Now
from websockets.exceptions import ConnectionClosed

from cloudsite.core.logs import JsonFormatter, TextFormatter
from cloudsite.identity.models import Grant, Project, User
from compute.console_proxy import server as front
from compute.console_proxy import sessions
from compute.drivers import simulator
from compute.drivers.simulator import Effect
from compute.models import ConsoleToken
from compute.queries import console_access
from compute.store import console_tokens, simulated_faults
from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.compute.actions.looking import host_of
from tests.kit.compute import act, compute, delete
from tests.kit.consoles import PATIENCE, Console, Screen, Serial, refusal, token_in, url_for
from tests.kit.waiting import eventually

pytestmark = pytest.mark.usefixtures("console_proxy")


def fetch(url):
    site = urlsplit(url)
    with closing(http.client.HTTPConnection(site.netloc, timeout=PATIENCE)) as connection:
        connection.request("GET", f"{site.path}?{site.query}")
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()


def test_typing_changes_the_screen_and_the_serial_port_echoes(member, boot):
    server = boot(member, name="web")
    with Screen(url_for(member, server, "vnc"), subprotocols=["binary"]) as screen:
        assert (screen.name, screen.socket.subprotocol) == ("web", "binary")
        before = screen.look()
        assert len(before) == screen.width * screen.height * 4
        screen.type("hi")
        assert screen.look() != before
    with Serial(url_for(member, server, "serial")) as port:
        port.read_until("web is simulated.")
        port.assert_echoes()
        port.socket.send("as text")
        port.read_until("as text")


def test_an_old_viewer_is_served_and_a_wrong_one_is_told_why(member, boot):
    url = url_for(member, boot(member), "vnc")
    with Console(url) as viewer:
        viewer.socket.send(b"RFB 003.003\n\x01")
        assert viewer.read(16)[12:] == struct.pack("!I", 1)
        assert struct.unpack("!HH", viewer.read(4)) == (320, 168)
    for greeting, complaint in ((b"GET / HTTP/1.1", "speaks RFB"), (b"RFB 003.008\n\x02", "security type")):
        with Console(url) as viewer:
            viewer.socket.send(greeting)
            assert complaint in viewer.closes()


def test_the_pages_send_no_referer_and_nothing_else_is_served(console_proxy):
    for path in ("/vnc_lite.html?path=%3Ftoken%3Dx", "/vnc_auto.html", "/?token=x", "/xterm/xterm.mjs"):
        status, headers, body = fetch(console_proxy + path)
        assert (status, headers["Referrer-Policy"]) == (200, "no-referrer")
        assert len(body) == int(headers["Content-Length"]) > 0
    for path in ("/../pages.py", "/novnc/../../pages.py", "/%2e%2e/pages.py", "/novnc"):
        assert fetch(console_proxy + path)[0] == 404


def test_a_foreign_origin_and_an_unknown_token_are_refused(console_proxy, member, boot):
    url = url_for(member, boot(member), "serial")
    for origin in ("http://elsewhere.example", "http://127.0.0.1:1", f"{console_proxy}.example", "null"):
        assert refusal(url, origin=origin) == 403
    for token in ("0" * 64, console_tokens.digest(token_in(url)), member.token):
        assert refusal(f"{console_proxy}/?token={token}") == 403
    with Serial(url, origin=console_proxy) as port:
        port.assert_echoes()


def test_a_console_is_closed_when_its_token_expires(member, boot):
    url = url_for(member, boot(member), "serial")
    with Serial(url) as port:
        port.assert_echoes()
        ConsoleToken.objects.update(expires_at=Now())
        assert port.closes() == sessions.WITHDRAWN
    assert refusal(url) == 403


def test_an_open_console_expires_without_asking_a_database(member, boot, set_option, monkeypatch):
    set_option(console_tokens.LIFETIME, 900)
    url = url_for(member, boot(member), "serial")
    access = console_access.by_token(token_in(url))
    assert 600 < access.seconds_left <= 900
    # The table goes on saying that it is in force.
    monkeypatch.setattr(console_access, "by_token", lambda _: replace(access, seconds_left=0.2))
    with Serial(url) as port:
        assert port.closes() == sessions.EXPIRED


@pytest.mark.parametrize("reclaim_seconds", [0, 3600])
def test_a_console_is_closed_when_its_server_is_deleted(member, boot, set_option, reclaim_seconds):
    set_option(RECLAIM_INTERVAL, reclaim_seconds)
    server, other = boot(member), boot(member)
    url = url_for(member, server, "vnc")
    with Screen(url) as screen, Serial(url_for(member, other, "serial")) as port:
        delete(member, server)
        assert screen.closes() in (sessions.WITHDRAWN, sessions.GUEST_GONE)
        port.assert_echoes()
    assert refusal(url) == 403


@pytest.mark.parametrize("loss", ["role", "user", "project"])
def test_a_console_is_closed_when_its_user_loses_the_right(admin, member, boot, loss):
    server = boot(member)
    url = url_for(member, server, "serial")
    with Serial(url) as port, Serial(url_for(admin, server, "serial")) as admins:
        port.assert_echoes()
        if loss == "role":
            grant = Grant.objects.get(user=member.user_id)
            Grant.objects.filter(pk=grant.pk).update(role=grant.role.implies.get())  # Only a reader now.
        elif loss == "user":
            User.objects.filter(pk=member.user_id).update(enabled=False)
        else:
            Project.objects.filter(pk=member.project_id).update(enabled=False)
        assert port.closes() == sessions.WITHDRAWN
        admins.assert_echoes()
    assert refusal(url) == 403


def test_a_url_follows_its_server_through_a_migration_and_a_stop(admin, boot, set_option):
    set_option(simulator.MIGRATION_SECONDS, 0)
    server = boot(admin)
    url = url_for(admin, server, "serial")
    for action, arguments in (
        ("os-migrateLive", {"host": None, "block_migration": "auto"}),
        ("os-stop", None),
    ):
        with Serial(url) as port:
            port.assert_echoes()
            act(admin, server, action, arguments)
            assert port.closes() == sessions.GUEST_GONE
    with Serial(url) as port:
        assert "only a running or paused server" in port.closes()


def test_open_consoles_are_bounded_by_server_project_and_proxy(member, stranger, boot, set_option):
    for option, most in ((sessions.PER_SERVER, 2), (sessions.PER_PROJECT, 3), (sessions.PER_PROXY, 4)):
        set_option(option, most)
    first, second, theirs = (url_for(each, boot(each), "serial") for each in (member, member, stranger))

    def admitted(url):
        port = Serial(url)
        try:
            port.assert_echoes()
        except ConnectionClosed:
            return None
        return held.enter_context(port)

    with ExitStack() as held:
        oldest = admitted(first)
        for url, whose in ((first, "server"), (second, "project"), (theirs, "cloud")):
            assert admitted(url)
            with Serial(url) as port:
                assert f"This {whose} has too many consoles" in port.closes()
        oldest.close()
        eventually(lambda: admitted(theirs), "the closed console's place to be free")


def test_a_message_that_is_too_long_closes_the_console(member, boot):
    with Serial(url_for(member, boot(member), "serial")) as port:
        port.type("x" * (front.LONGEST_MESSAGE + 1))
        assert "exceeds limit" in port.closes()


def test_a_client_that_does_not_read_holds_back_its_guest_and_is_still_closed(member, boot, monkeypatch):
    guest, proxys = socket.socketpair()
    monkeypatch.setattr(front, "CLOSE_SECONDS", 0.1)
    monkeypatch.setattr(simulator.Simulator, "open_serial", lambda *_: proxys)
    server = boot(member)
    with guest, Serial(url_for(member, server, "serial"), max_queue=1, close_timeout=0) as port:
        guest.sendall(b"ready")
        port.read_until("ready")
        guest.settimeout(0.5)
        taken = 0
        with suppress(TimeoutError):
            while taken < 64 * 2**20:
                taken += guest.send(bytes(2**16))
        assert taken < 64 * 2**20
        delete(member, server)
        eventually(lambda: proxys.fileno() == -1, "the guest's side to be closed")


def test_a_hung_host_delays_no_other_console(admin, boot, monkeypatch):
    monkeypatch.setattr(simulator, "HANG_SECONDS", PATIENCE)
    monkeypatch.setattr(sessions, "THREADS_PER_HOST", 1)
    stuck = [boot(admin, host="cell1-host1") for _ in range(2)]
    healthy = url_for(admin, boot(admin, host="cell1-host2"), "serial")
    simulated_faults.inject(host_of(stuck[0]), "open_serial", Effect.HANG)
    with ExitStack() as held:
        waiting = [held.enter_context(Serial(url_for(admin, each, "serial"))) for each in stuck * 3]
        with Serial(healthy) as port:
            port.assert_echoes()
        with pytest.raises(TimeoutError):
            waiting[0].socket.recv(0)
        simulated_faults.clear(host_of(stuck[0]))
        for port in waiting:
            port.assert_echoes()


def test_reconnecting_to_a_stuck_guest_delays_no_other_on_its_host(admin, boot, monkeypatch):
    stuck, healthy = (boot(admin, host="cell1-host1") for _ in range(2))
    url, begun, freed = url_for(admin, stuck, "serial"), [], threading.Event()

    def sticking(driver, guest, open_serial=simulator.Simulator.open_serial):
        if str(guest) == stuck:
            begun.append(guest)
            freed.wait(2 * PATIENCE)
        return open_serial(driver, guest)

    monkeypatch.setattr(simulator.Simulator, "open_serial", sticking)
    with ExitStack() as held:
        held.callback(freed.set)
        with Serial(url):
            eventually(lambda: begun, "the call to the host")
        again = held.enter_context(Serial(url))
        with Serial(url_for(admin, healthy, "serial")) as port:
            port.assert_echoes()
        assert len(begun) == 1, "Each attempt takes another of the host's few threads."
        freed.set()
        again.assert_echoes()


@pytest.mark.extended
def test_a_frozen_cell_keeps_its_open_consoles_and_delays_no_other(fragile_cloud, admin, boot):
    doomed = boot(admin, host="cell1-host1")
    healthy = url_for(admin, doomed, "serial")
    frozen = url_for(admin, boot(admin, host="cell2-host1"), "serial")
    with Serial(frozen) as opened_before:
        opened_before.assert_echoes()
        with fragile_cloud.outage("cell2", "frozen"), Serial(frozen) as late, Serial(healthy) as port:
            port.assert_echoes()
            delete(admin, doomed, run=False)
            port.closes()
            assert "cell2" in late.closes()
            opened_before.assert_echoes()


def test_closed_consoles_leave_no_thread_behind(member, boot):
    server = boot(member)
    with Screen(url_for(member, server, "vnc")), Serial(url_for(member, server, "serial")) as port:
        port.assert_echoes()
    eventually(lambda: "simulated-console" not in {thread.name for thread in threading.enumerate()})


def test_a_token_is_in_no_log(admin, member, boot, caplog, monkeypatch):
    for package in ("cloudsite", "compute"):
        caplog.set_level(logging.DEBUG, package)
    server = boot(member)
    url = url_for(member, server, "vnc")
    token = token_in(url)
    fetch(url)
    Screen(url).close()
    refusal(url, origin="http://elsewhere.example")
    for person, status in ((admin, 200), (member, 403)):
        compute(person).get(f"/os-console-auth-tokens/{token}", status=status)

    def fail(*_):
        raise RuntimeError(f"A fault that quotes {url}")

    monkeypatch.setattr(simulator.Simulator, "open_screen", fail)
    with Console(url) as broken:
        broken.closes()
    eventually(lambda: any(record.exc_info for record in caplog.records))
    for formatter in (TextFormatter(), JsonFormatter()):
        written = "\n".join(map(formatter.format, caplog.records))
        assert all(each in written for each in (f"console of server {server}", "auth-tokens/***", "A fault"))
        assert token not in written
