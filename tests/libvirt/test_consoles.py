"""Real guests' screens and serial ports, through the proxy, on hosts that are reached in every way."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager
from xml.etree.ElementTree import fromstring

import libvirt
import psutil
import pytest

from cloudsite.core.policy import SYSTEM
from cloudsite.images.store import images, uploads
from compute.actions.hosts import add_hosts
from compute.console_proxy import sessions
from compute.drivers.libvirt import screens, ssh_tunnels, vnc_login
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.markup import attribute
from compute.store.drivers import LIBVIRT, driver_for
from compute.store.hosts import NewHost
from compute.workflows.server import SHUTDOWN_SECONDS
from tests.kit.compute import act, compute, delete, record, show
from tests.kit.consoles import PATIENCE, Console, Screen, Serial, ask, refusal, url_for
from tests.kit.hosts import enter_worker
from tests.kit.waiting import eventually
from tests.libvirt import echo_guest

pytestmark = [pytest.mark.libvirt, pytest.mark.usefixtures("console_proxy")]

FIRST_PORT = 5900
LIVE = {"host": None, "block_migration": "auto"}


class Site:
    def __init__(self, lab, admin, boot):
        self.lab, self.admin, self._boot = lab, admin, boot
        self.hosts = []
        self.image = images.ensure_public("echo", "cloudsite").id
        uploads.receive(self.image, [echo_guest.DISK], take_over=True, within_quota=False)
        flavor = {"id": "echo", "name": "echo", "ram": 16, "vcpus": 1, "disk": 0}
        compute(admin).post("/flavors", {"flavor": flavor}, status=200)

    def add_hosts(self, *uris):
        new = [NewHost(f"real{number}", LIBVIRT, uri) for number, uri in enumerate(uris, 1)]
        self.hosts = add_hosts(SYSTEM, "cell1", new)

    def boot(self):
        server = self._boot(
            self.admin, host="real1", networks="none", imageRef=str(self.image), flavorRef="echo"
        )
        self.wait_for_starts(server, 1)
        return server

    def act(self, server, name, arguments=None, *, ends_on, **options):
        act(self.admin, server, name, arguments, **options)
        shown = show(self.admin, server)
        assert shown["status"] != "ERROR" and shown["OS-EXT-SRV-ATTR:host"] == ends_on, shown

    def wait_for_starts(self, server, count):
        def log():
            return act(self.admin, server, "os-getConsoleOutput", {}, status=200, run=False).json()["output"]

        eventually(lambda: log().count(echo_guest.READY) == count, "the guest to start")

    def urls(self, server):
        return url_for(self.admin, server, "vnc"), url_for(self.admin, server, "serial")

    def screen_of(self, server):
        domain = connect(self.lab.machine(record(server).host).uri).lookupByUUIDString(server)
        return fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_SECURE)).find("devices/graphics")

    def listener_of(self, server):
        screen = self.screen_of(server)
        return attribute(screen, "listen", "address"), int(screen.get("port", -1))


@pytest.fixture
def site(lab, admin, boot_anywhere, set_option):
    set_option(SHUTDOWN_SECONDS, 0)  # A boot sector takes no notice of its power button.
    enter_worker()
    site = Site(lab, admin, boot_anywhere)
    yield site
    for driver in map(driver_for, site.hosts):
        for guest in driver.guests():
            driver.destroy(guest.uuid)


def over_tls(machine):
    for port in (FIRST_PORT, FIRST_PORT + 1):
        machine.forward(port)
    return machine.over_tls()


@contextmanager
def working(screen_url, serial_url):
    """Both consoles, once the guest has answered each."""
    with Serial(serial_url) as port, Screen(screen_url) as screen:
        port.assert_echoes()
        screen.type("key")
        port.read_until("key")
        yield screen, port


def assert_work(*urls):
    with working(*urls):
        pass


def restart(machine):
    machine.reboot()
    libvirt.open(machine.uri).close()  # With no deadline: libvirtd listens long before it answers.


@contextmanager
def configured(machine, lines):
    """The host has restarted with these lines in place of its `vnc_listen`."""
    path = machine.folder / "etc/libvirt/qemu.conf"
    usual = path.read_text()

    def restart_with(text):
        path.write_text(text)
        restart(machine)

    try:
        restart_with(usual.replace(f'vnc_listen = "{machine.address}"', lines))
        yield
    finally:
        restart_with(usual)


def test_an_old_token_does_not_reach_the_server_that_takes_its_port(site, lab, admin):
    site.add_hosts(over_tls(lab.machines[0]))
    old = site.boot()
    urls, listener = site.urls(old), site.listener_of(old)
    with working(*urls) as consoles:
        delete(admin, old)
        assert {each.closes() for each in consoles} <= {sessions.WITHDRAWN, sessions.GUEST_GONE}
    new = site.boot()
    assert site.listener_of(new) == listener
    assert [refusal(url) for url in urls] == [403, 403]
    assert_work(*site.urls(new))


def test_consoles_work_after_a_live_migration_and_then_a_hard_reboot(site, lab):
    first, second = lab.machines
    site.add_hosts(over_tls(first), second.over_ssh())
    server = site.boot()
    urls = site.urls(server)
    assert site.listener_of(server) == (first.address, FIRST_PORT)
    with working(*urls) as consoles:
        site.act(server, "os-migrateLive", LIVE, ends_on="real2")
        assert {each.closes() for each in consoles} == {sessions.GUEST_GONE}
    assert site.listener_of(server) == ("127.0.0.1", FIRST_PORT)
    assert_work(*urls)
    site.act(server, "reboot", {"type": "HARD"}, ends_on="real2")
    site.wait_for_starts(server, 2)
    assert_work(*urls)


@pytest.mark.extended
def test_consoles_work_in_rescue_and_after_it_and_the_listener_stays_locked(site, lab):
    site.add_hosts(lab.machines[0].over_ssh())
    server = site.boot()
    urls = site.urls(server)
    for starts, (action, status) in enumerate([("rescue", 200), ("unrescue", 202)], 2):
        with working(*urls) as consoles:
            site.act(server, action, status=status, ends_on="real1")
            assert {each.closes() for each in consoles} == {sessions.GUEST_GONE}
        site.wait_for_starts(server, starts)
        screen = site.screen_of(server)
        assert screen.get("passwd") and screen.get("passwdValidTo").startswith("2000-")
        assert_work(*site.urls(server))


@pytest.mark.extended
def test_release_2s_migration_keeps_a_listeners_password(site, lab):
    """It sends the destination what libvirt gives it for this flag, and knows nothing of screens."""
    machine = lab.machines[0]
    site.add_hosts(machine.over_ssh())
    domain = connect(machine.uri).lookupByUUIDString(site.boot())
    for which in (0, libvirt.VIR_DOMAIN_XML_INACTIVE):
        sent = fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_MIGRATABLE | which))
        assert attribute(sent, "devices/graphics", "passwd")


@pytest.mark.extended
def test_a_screen_follows_its_guest_between_a_local_host_and_a_remote_one(site, lab):
    first, second = lab.machines
    site.add_hosts(first.uri, second.over_ssh())
    server = site.boot()
    urls = site.urls(server)
    for host, listener in (("real2", ("127.0.0.1", FIRST_PORT)), ("real1", ("", -1))):
        assert_work(*urls)
        site.act(server, "os-migrateLive", LIVE, ends_on=host)
        assert site.listener_of(server) == listener
    assert_work(*urls)
    assert str(FIRST_PORT) not in first.run("ss", "-Hltn")
    site.act(server, "migrate", ends_on="real2")
    site.wait_for_starts(server, 2)
    assert_work(*urls)


@pytest.mark.extended
def test_a_migrating_guest_takes_another_port_when_its_own_is_in_use(site, lab):
    site.add_hosts(*(machine.over_ssh() for machine in lab.machines))
    resident = site.boot()
    site.act(resident, "os-migrateLive", LIVE, ends_on="real2")
    server = site.boot()
    assert site.listener_of(server) == site.listener_of(resident)
    site.act(server, "os-migrateLive", LIVE, ends_on="real2")
    assert site.listener_of(server) != site.listener_of(resident)
    for each in (server, resident):
        assert_work(*site.urls(each))


@pytest.mark.extended
@pytest.mark.parametrize("over_ssh", [False, True])
def test_consoles_work_on_a_users_session(site, lab, over_ssh):
    site.add_hosts(lab.machines[0].session(over_ssh=over_ssh))
    assert_work(*site.urls(site.boot()))


@pytest.mark.extended
def test_a_listener_takes_no_password_but_a_sessions_and_that_only_once(site, lab, monkeypatch):
    machine, used = lab.machines[0], []
    site.add_hosts(uri := over_tls(machine))
    server = site.boot()

    def is_refused(password):
        with socket.create_connection((machine.loopback, FIRST_PORT), PATIENCE) as link:
            try:
                vnc_login.log_in(link, uri, password)
            except vnc_login.WrongPassword:
                return True
        return False

    def noting(challenge, password, answer=vnc_login.answer):
        used.append(password)
        return answer(challenge, password)

    eventually(lambda: is_refused(site.screen_of(server).get("passwd")), "its first password to have expired")
    monkeypatch.setattr(vnc_login, "answer", noting)
    url = url_for(site.admin, server, "vnc")
    with Screen(url) as one, Screen(url) as another:
        assert one.look() and another.look()
    assert len(set(used)) == 2
    assert all(map(is_refused, used[:2]))


@pytest.mark.extended
def test_a_guest_that_release_2_started_gets_its_screen_at_a_hard_reboot(site, lab, admin, monkeypatch):
    site.add_hosts(*(machine.uri for machine in lab.machines))
    with monkeypatch.context() as patch:
        patch.setattr(screens, "add", lambda *_: None)
        server = site.boot()
    site.act(server, "os-migrateLive", LIVE, ends_on="real2")
    assert "no screen until its next hard reboot" in ask(admin, server, "vnc", status=409).text
    with Serial(url_for(admin, server, "serial")) as port:
        port.assert_echoes()
    site.act(server, "reboot", {"type": "HARD"}, ends_on="real2")
    site.wait_for_starts(server, 2)
    assert_work(*site.urls(server))


@pytest.mark.extended
def test_a_second_serial_console_takes_the_port_and_closed_ones_leave_nothing(site, lab):
    def children():
        return {each.pid for each in psutil.Process().children() if each.name() == "ssh"}

    site.add_hosts(lab.machines[0].over_ssh())
    urls = site.urls(site.boot())
    before = children()
    with working(*urls) as (_, first), Serial(urls[1]) as second:
        assert first.closes() == sessions.GUEST_GONE
        second.assert_echoes()
        assert children() - before  # An earlier test's may have ended meanwhile.
    eventually(lambda: children() <= before, "each console's ssh to end", seconds=15)
    eventually(lambda: not any(each.name.startswith("serial-") for each in threading.enumerate()))


@pytest.mark.extended
def test_a_hung_host_delays_no_console_on_another(site, lab):
    first, second = lab.machines
    site.add_hosts(first.uri, second.uri)
    healthy = site.boot()
    site.act(healthy, "os-migrateLive", LIVE, ends_on="real2")
    stuck, urls = site.urls(site.boot()), site.urls(healthy)
    with working(*stuck), first.hung(), Console(stuck[0]) as waiting:
        assert_work(*urls)
        with pytest.raises(TimeoutError):
            waiting.socket.recv(0)


@pytest.mark.extended
def test_a_serial_console_closes_when_its_host_loses_power(site, lab):
    machine = lab.machines[0]
    site.add_hosts(machine.uri)
    with working(*site.urls(site.boot())) as consoles:
        restart(machine)
        assert {each.closes() for each in consoles} == {sessions.GUEST_GONE}


@pytest.mark.extended
def test_a_tls_host_offers_no_screen_until_its_operator_names_an_address(site, lab, admin):
    machine = lab.machines[0]
    with configured(machine, ""):
        site.add_hosts(over_tls(machine))
        server = site.boot()
        assert "must set vnc_listen" in ask(admin, server, "vnc", status=409).text
        delete(admin, server)
        site.hosts = []


@pytest.mark.extended
def test_a_screen_is_encrypted_when_its_host_asks_for_a_certificate(site, lab, admin):
    machine = lab.machines[0]
    pki = machine.folder / "etc/pki"
    (pki / "libvirt-vnc").mkdir(exist_ok=True)
    for name in ("ca-cert.pem", "server-cert.pem", "server-key.pem"):
        os.chmod(shutil.copy(pki / name.replace("-", ""), pki / "libvirt-vnc" / name), 0o644)
    with configured(machine, f'vnc_listen = "{machine.address}"\nvnc_tls = 1\nvnc_tls_x509_verify = 1'):
        site.add_hosts(over_tls(machine))
        server = site.boot()
        with working(*site.urls(server)) as (screen, _):
            assert len(screen.look()) > 2**20
            assert "vnc-tls" in {thread.name for thread in threading.enumerate()}
        eventually(lambda: "vnc-tls" not in {thread.name for thread in threading.enumerate()})
        delete(admin, server)
        site.hosts = []


@pytest.mark.extended
def test_a_guest_with_no_video_card_has_only_its_serial_port(site, lab, admin):
    site.add_hosts(lab.machines[0].uri)
    change = [{"op": "add", "path": "/hw_video_model", "value": "none"}]
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    admin.request("PATCH", f"/image/v2/images/{site.image}", json=change, headers=headers, status=200)
    server = site.boot()
    assert "video model is none" in ask(admin, server, "vnc", status=409).text
    with Serial(url_for(admin, server, "serial")) as port:
        port.assert_echoes()


def test_a_tunnel_logs_in_as_libvirt_does():
    words = ssh_tunnels.command(
        "qemu+ssh://op@[2001:db8::1]:2222/system?keyfile=/keys/a%20b", "127.0.0.1", 5901
    )
    assert {'-oUser="op"', '-oPort="2222"', '-oIdentityFile="/keys/a b"', '-oBatchMode="yes"'} < set(words)
    assert words[0] == "ssh" and words[-4:] == ["-W", "[127.0.0.1]:5901", "--", "2001:db8::1"]
    assert not any("StrictHostKeyChecking" in word for word in words)
