"""The addresses by which hosts are reached."""

import socket
from urllib.parse import urlsplit

from cloudsite.core.errors import InvalidField

_LOCAL = ("qemu", "qemu+unix")
_REMOTE = ("qemu", "qemu+ssh", "qemu+libssh", "qemu+libssh2", "qemu+tls")


def check(uri: str) -> None:
    try:
        parts = urlsplit(uri)
        schemes = _REMOTE if parts.hostname else _LOCAL
        usable = parts.scheme in schemes and parts.path in ("/system", "/session") and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not uri.isprintable() or " " in uri:
        raise InvalidField(
            "uri", "Use qemu:///system, qemu+ssh://USER@HOST/system or qemu+tls://HOST/system."
        )


def is_session(uri: str) -> bool:
    """Whether it names a user's own libvirtd, which has no privileges."""
    return urlsplit(uri).path == "/session"


def address(uri: str) -> str:
    """The host's IP address, for display."""
    try:
        found = socket.getaddrinfo(urlsplit(uri).hostname or "127.0.0.1", None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):  # A name that only ssh's configuration knows.
        return "0.0.0.0"
    return str(found[0][4][0])


def migration_uri(uri: str, address: str | None = None) -> str | None:
    """Where another host sends a guest's memory. None leaves it to the host's own `migration_host`."""
    name = address or urlsplit(uri).hostname
    return name and (f"tcp://[{name}]" if ":" in name else f"tcp://{name}")
