import asyncio
import signal
import socket
import ssl
from argparse import ArgumentParser
from typing import Any
from urllib.parse import urlsplit

from django.db import connections

from cloudsite.core import configuration, policy
from cloudsite.core.fleet import membership
from cloudsite.core.management import CloudCommand, CommandError
from compute.console_proxy.server import Proxy
from compute.console_urls import CONSOLE_URL


class Command(CloudCommand):
    help = "Serve guests' screens and serial ports to browsers. SIGTERM closes the open consoles."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--bind", default="127.0.0.1:6080", help="HOST:PORT or fd://N (default: %(default)s)"
        )
        parser.add_argument("--cert", metavar="FILE", help="serve TLS, with this certificate chain in PEM")
        parser.add_argument("--key", metavar="FILE", help="its private key, if that is in another file")

    def handle(self, *args: Any, bind: str, cert: str | None, key: str | None, **options: Any) -> None:
        configuration.verify()
        if not CONSOLE_URL.value:
            raise CommandError(
                f"Set {CONSOLE_URL.variable} to the address by which browsers reach this proxy."
            )
        policy.load_overrides()
        proxy, tls = Proxy(), _tls(cert, key)
        membership.check_admission()
        connections.close_all()  # This thread makes no more queries.
        with _listen(bind) as listener:
            asyncio.run(self._run(proxy, listener, tls))

    async def _run(self, proxy: Proxy, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        async with proxy.serving(listener, tls):
            self.stdout.write(f"The console proxy for {CONSOLE_URL.value} is ready")
            self.stdout.flush()
            await stopping.wait()


def _listen(bind: str) -> socket.socket:
    try:
        if bind.startswith("fd://"):
            return socket.socket(fileno=int(bind.removeprefix("fd://")))
        address = urlsplit(f"//{bind}")
        if not address.hostname or address.port is None:
            raise ValueError("Give HOST:PORT or fd://N")
        family = socket.AF_INET6 if ":" in address.hostname else socket.AF_INET
        listener = socket.create_server((address.hostname, address.port), family=family)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # asyncio skips such a socket.
        return listener
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot listen on {bind}: {error}.") from error


def _tls(cert: str | None, key: str | None) -> ssl.SSLContext | None:
    if not cert:
        if key:
            raise CommandError("--key needs --cert.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError as error:
        raise CommandError(f"Cannot use the certificate {cert} and its key: {error}.") from error
    return context
