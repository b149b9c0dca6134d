"""The client's side of RFB's security handshake with QEMU: no password, VNC's, or VNC's inside TLS."""

import select
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives.ciphers import Cipher, modes

from compute.drivers.errors import DriverError

_VERSION = b"RFB 003.008\n"
_NONE, _PASSWORD, _VENCRYPT = 1, 2, 19
_VENCRYPT_VERSION = b"\x00\x02"
_X509_AND_PASSWORD = (261).to_bytes(4)
_CHUNK = 64 * 1024


class WrongPassword(DriverError):
    def __init__(self) -> None:
        super().__init__("The server's screen refused its password.")


def log_in(link: socket.socket, uri: str, password: str | None) -> socket.socket:
    """The socket on which to go on. Only a link that libvirt handed over has no `password`."""
    _expect(_read(link, len(_VERSION)) == _VERSION)
    link.sendall(_VERSION)
    offered = _read(link, _read(link, 1)[0])
    if password and _VENCRYPT in offered:
        with ExitStack() as on_failure:
            secure = on_failure.enter_context(_start_tls(link, uri))
            _prove(secure, password)
            on_failure.pop_all()
        return _in_the_clear(secure)
    security = _PASSWORD if password else _NONE
    _expect(security in offered)
    link.sendall(bytes([security]))
    _prove(link, password)
    return link


def answer(challenge: bytes, password: str) -> bytes:
    """DES, keyed by the password with the bits of each byte reversed."""
    key = bytes(int(f"{byte:08b}"[::-1], 2) for byte in password.encode().ljust(8, b"\0"))
    return Cipher(TripleDES(key * 3), modes.ECB()).encryptor().update(challenge)


def _prove(link: socket.socket, password: str | None) -> None:
    if password:
        link.sendall(answer(_read(link, 16), password))
    if any(_read(link, 4)):
        raise WrongPassword


def _start_tls(link: socket.socket, uri: str) -> ssl.SSLSocket:
    """VeNCrypt, which a host offers when its qemu.conf has `vnc_tls`."""
    link.sendall(bytes([_VENCRYPT]))
    _expect(_read(link, 2) == _VENCRYPT_VERSION)
    link.sendall(_VENCRYPT_VERSION)
    refused, count = _read(link, 2)
    _expect(not refused and _X509_AND_PASSWORD in [_read(link, 4) for _ in range(count)])
    link.sendall(_X509_AND_PASSWORD)
    _expect(_read(link, 1) == b"\x01")
    authority, certificate, key = _credentials(uri)
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(certificate, key)
    return context.wrap_socket(link, server_hostname=urlsplit(uri).hostname)


def _credentials(uri: str) -> list[Path]:
    """The files with which libvirt's own client logs in."""
    names = ("cacert.pem", "clientcert.pem", "clientkey.pem")
    if folder := dict(parse_qsl(urlsplit(uri).query)).get("pkipath"):
        return [Path(folder, name) for name in names]
    own = [Path.home() / ".pki/libvirt" / name for name in names]
    shared = [
        Path("/etc/pki", *each) for each in zip(("CA", "libvirt", "libvirt/private"), names, strict=True)
    ]
    return [mine if mine.exists() else other for mine, other in zip(own, shared, strict=True)]


def _in_the_clear(secure: ssl.SSLSocket) -> socket.socket:
    """A plain socket, and a thread that copies between the two until either closes."""
    ours, theirs = socket.socketpair()
    patience = secure.gettimeout()

    def copy() -> None:
        waiting = select.poll()
        for each in (ours, secure):
            waiting.register(each, select.POLLIN)
        with ours, secure, suppress(OSError):
            while ready := dict(waiting.poll()):
                if ours.fileno() in ready:
                    if not (data := ours.recv(_CHUNK)):
                        return
                    secure.settimeout(patience)
                    secure.sendall(data)
                secure.setblocking(False)  # What has come may be only part of a record.
                with suppress(ssl.SSLWantReadError):
                    if not (data := secure.recv(_CHUNK)):
                        return
                    ours.sendall(data)

    threading.Thread(target=copy, name="vnc-tls", daemon=True).start()
    return theirs


def _expect(condition: bool) -> None:
    if not condition:
        raise DriverError("The server's screen asks for a kind of login that Cloudsite does not have.")


def _read(link: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (more := link.recv(count - len(data))):
            raise ConnectionResetError("It closed during RFB's handshake.")
        data += more
    return data
