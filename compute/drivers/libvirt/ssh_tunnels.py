"""A connection to a port of a host, through the ssh login that its libvirt URI names."""

import logging
import socket
import subprocess
import tempfile
from typing import IO
from urllib.parse import parse_qsl, unquote, urlsplit

from compute.drivers.libvirt.options import CONNECT_TIMEOUT

log = logging.getLogger(__name__)


class _Tunnel(socket.socket):
    """Closing it ends its ssh, which a hung host would otherwise keep waiting."""

    ssh: subprocess.Popen[bytes] | None = None
    complaints: IO[bytes]

    def close(self) -> None:
        super().close()
        if ssh := self.ssh:
            self.ssh = None
            ssh.kill()
            ssh.wait()
            with self.complaints as file:
                file.seek(0)
                if said := file.read(1000).decode(errors="replace").strip():
                    log.log(logging.INFO if ssh.returncode == 0 else logging.WARNING, "ssh said: %s", said)


def is_ssh(uri: str) -> bool:
    return "ssh" in urlsplit(uri).scheme


def connect(uri: str, address: str, port: int) -> socket.socket:
    """`address` is as the host sees it. A failure shows as a socket that closes."""
    ours, theirs = socket.socketpair()
    tunnel = _Tunnel(fileno=ours.detach())
    tunnel.complaints = tempfile.TemporaryFile()  # noqa: SIM115 - It is closed with the tunnel.
    with theirs:
        end = theirs.fileno()
        tunnel.ssh = subprocess.Popen(
            command(uri, address, port), stdin=end, stdout=end, stderr=tunnel.complaints
        )
    return tunnel


def command(uri: str, address: str, port: int) -> list[str]:
    """It follows the parameters by which libvirt finds the program, the key and the known hosts."""
    parts = urlsplit(uri)
    given = dict(parse_qsl(parts.query))
    options = {
        "BatchMode": "yes",
        "ConnectTimeout": max(round(CONNECT_TIMEOUT.value), 1),
        "ServerAliveInterval": 10,
        "User": parts.username and unquote(parts.username),
        "Port": parts.port,
        "IdentityFile": given.get("keyfile"),
        "UserKnownHostsFile": given.get("known_hosts"),
        "StrictHostKeyChecking": "no" if given.get("no_verify", "0") != "0" else None,
    }
    words = [f'-o{name}="{value}"' for name, value in options.items() if value]
    return [given.get("command", "ssh"), *words, "-W", f"[{address}]:{port}", "--", parts.hostname or ""]
