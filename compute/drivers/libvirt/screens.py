"""A guest's VNC screen, and the way to it, which depends on how its host is reached.

    a local socket   QEMU listens nowhere, and libvirt hands over a connected socket
    ssh              QEMU listens on the host's loopback, and ssh forwards to it
    TLS              QEMU listens at `vnc_listen` of the host's qemu.conf, which is loopback until its
                     operator names an address that guests cannot reach

A listener's password has always expired, except for the moment in which a session logs in with a new one.
"""

import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, fromstring

import libvirt

from compute.drivers.errors import DriverError, NoConsole, NotRunning
from compute.drivers.libvirt import ssh_tunnels, vnc_login
from compute.drivers.libvirt.connection import Remote
from compute.drivers.libvirt.markup import attribute, element, render
from compute.drivers.libvirt.options import CONNECT_TIMEOUT

LOGIN_ATTEMPTS = 3
"""Another proxy may set its own password just after ours."""
PASSWORD_LIFE = timedelta(minutes=10)
"""It matters only if this process dies during a login. It is long, since the host's clock judges it."""

_LOOPBACK = "127.0.0.1"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_SCREEN = "devices/graphics[@type='vnc']"


def add(description: Element, uri: str) -> None:
    """Give a domain's description the screen that suits this host, unless it has no video card."""
    if attribute(description, "devices/video/model", "type") == "none":
        return
    if not urlsplit(uri).hostname:
        screen = element("graphics", element("listen", type="none"), type="vnc")
    else:
        listen = element("listen", type="address", address=_LOOPBACK if ssh_tunnels.is_ssh(uri) else None)
        screen = element("graphics", listen, type="vnc", autoport="yes")
        screen.attrib |= _password(_LONG_AGO)
    description.findall("devices")[0].append(screen)


def rehouse(description: Element, uri: str) -> None:
    """For a live migration, which can change where a screen listens but cannot add one."""
    for screen in description.findall(_SCREEN):
        description.findall("devices")[0].remove(screen)
        add(description, uri)


def find(domain: Remote, uri: str) -> Element:
    """A running guest's screen, as it is now. Raises `NoConsole` if it has none that we can reach."""
    description = fromstring(domain.XMLDesc())
    if description.get("id") is None:
        raise NotRunning
    if attribute(description, "devices/video/model", "type") == "none":
        raise NoConsole("This server has no screen, since its video model is none. Use its serial console.")
    screen = description.find(_SCREEN)
    if screen is None:
        raise NoConsole(
            "This server was started by an older release, and has no screen until its next hard reboot."
        )
    if not urlsplit(uri).hostname:
        return screen
    if attribute(screen, "listen", "type") != "address":
        raise NoConsole("This server's screen cannot be reached on this host until its next hard reboot.")
    if not ssh_tunnels.is_ssh(uri) and _is_loopback(attribute(screen, "listen", "address")):
        raise NoConsole(
            "This server's host offers no screens. Its operator must set vnc_listen; then hard-reboot."
        )
    return screen


def connect(domain: Remote, uri: str) -> socket.socket:
    screen = find(domain, uri)
    if not urlsplit(uri).hostname:
        handed = domain.openGraphicsFD(0, libvirt.VIR_DOMAIN_OPEN_GRAPHICS_SKIPAUTH)
        return _log_in(socket.socket(fileno=handed), uri, None)
    for _ in range(LOGIN_ATTEMPTS):
        with suppress(vnc_login.WrongPassword), _unlocked(domain, screen) as password:
            return _log_in(_dial(uri, screen), uri, password)
    raise DriverError("The server's screen refused its password. Its host's clock may be wrong.")


@contextmanager
def _unlocked(domain: Remote, screen: Element) -> Iterator[str]:
    def set_password(until: datetime) -> str:
        screen.attrib |= _password(until)
        domain.updateDeviceFlags(render(screen), libvirt.VIR_DOMAIN_AFFECT_LIVE)
        return screen.attrib["passwd"]

    password = set_password(datetime.now(UTC) + PASSWORD_LIFE)
    try:
        yield password
    finally:
        with suppress(DriverError):  # The password then expires by itself.
            set_password(_LONG_AGO)


def _password(until: datetime) -> dict[str, str]:
    """VNC reads only eight characters."""
    return {"passwd": secrets.token_urlsafe(6), "passwdValidTo": until.strftime("%Y-%m-%dT%H:%M:%S")}


def _dial(uri: str, screen: Element) -> socket.socket:
    port = int(screen.attrib["port"])
    try:
        if ssh_tunnels.is_ssh(uri):
            return ssh_tunnels.connect(uri, attribute(screen, "listen", "address"), port)
        link = socket.create_connection((urlsplit(uri).hostname, port), CONNECT_TIMEOUT.value)
    except OSError as error:
        raise DriverError("The server's screen cannot be reached on its host.") from error
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    return link


def _log_in(link: socket.socket, uri: str, password: str | None) -> socket.socket:
    with ExitStack() as on_failure:
        on_failure.enter_context(link)
        link.settimeout(CONNECT_TIMEOUT.value)
        try:
            ready = vnc_login.log_in(link, uri, password)
        except OSError as error:
            raise DriverError("The server's screen cannot be reached on its host.") from error
        on_failure.pop_all()
    return ready


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
