"""The proxy's front: it serves the pages, and turns a WebSocket with a good token into a console."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.typing import Subprotocol

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import CloudError
from compute import console_urls
from compute.console_proxy.pages import Pages, reply
from compute.console_proxy.relay import CHUNK, Relay
from compute.console_proxy.sessions import GUEST_GONE, Session, Sessions
from compute.models import ConsoleKind
from compute.queries.console_access import Access

log = logging.getLogger(__name__)

LONGEST_MESSAGE = CHUNK
QUEUED_MESSAGES = 4
CLOSE_SECONDS = 5
_LONGEST_REASON = 123
_BINARY = Subprotocol("binary")


class Client(ServerConnection):
    access: Access


class Proxy:
    def __init__(self) -> None:
        self._origins = console_urls.origins()
        self._pages = Pages()
        self._sessions = Sessions()

    @asynccontextmanager
    async def serving(
        self, listener: socket.socket, tls: ssl.SSLContext | None = None
    ) -> AsyncIterator[None]:
        async with serve(
            self._serve,
            sock=listener,
            ssl=tls,
            create_connection=Client,
            process_request=self._answer,
            select_subprotocol=_choose_subprotocol,
            compression=None,  # RFB has its own, and each deflater would hold memory.
            server_header=None,
            max_size=LONGEST_MESSAGE,
            max_queue=QUEUED_MESSAGES,
            close_timeout=CLOSE_SECONDS,
        ):
            watching = asyncio.create_task(self._sessions.watch())
            try:
                yield
            finally:
                watching.cancel()
                await asyncio.wait([watching])

    async def _answer(self, client: ServerConnection, request: Request) -> Response | None:
        """None lets the WebSocket open. A refusal has no body, which some clients would read as a frame."""
        assert isinstance(client, Client)
        path, _, query = request.path.partition("?")
        if "Upgrade" not in request.headers:
            return self._pages.get(path)
        # Only a browser sends an origin, and only a browser can be made to connect by another site's page.
        if foreign := set(request.headers.get_all("Origin")) - self._origins:
            log.info("Refused a console for the origin %.100r", min(foreign))
            return reply(HTTPStatus.FORBIDDEN)
        tokens = parse_qs(query).get("token", [])
        try:
            access = await self._sessions.access_by(tokens[0]) if len(tokens) == 1 else None
        except DatabaseUnavailable:
            return reply(HTTPStatus.SERVICE_UNAVAILABLE)
        if access is None:
            log.info("Refused a console whose token is unknown, or has ended")
            return reply(HTTPStatus.FORBIDDEN)
        client.access = access
        return None

    async def _serve(self, client: ServerConnection) -> None:
        assert isinstance(client, Client)
        access, code = client.access, CloseCode.NORMAL_CLOSURE
        name = f"The {access.kind} console of server {access.server}, for user {access.user_id},"
        try:
            with self._sessions.admit(access) as session:
                log.info("%s is opening", name)
                await _first(self._carry(client, session), _wait_for(session), client.wait_closed())
            reason = session.ended.result() if session.ended.done() else GUEST_GONE
        except CloudError as error:
            code, reason = CloseCode.TRY_AGAIN_LATER, error.message
            if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                log.warning("%s failed. %s Cause: %s", name, error.message, error.__cause__)
        log.info("%s has closed. %s", name, reason if client.close_code is None else "Its client left.")
        try:
            async with asyncio.timeout(CLOSE_SECONDS):
                await client.close(code, reason.encode()[:_LONGEST_REASON].decode(errors="ignore"))
        except TimeoutError:  # It has stopped reading, so the last frame cannot be sent.
            client.transport.abort()

    async def _carry(self, client: Client, session: Session) -> None:
        with await self._sessions.connect(session) as guest, suppress(ConnectionClosed, OSError):
            relay = Relay(client, guest)
            if session.access.kind is ConsoleKind.SCREEN:
                await relay.greet_viewer()
            await _first(relay.to_client(), relay.to_guest())


async def _wait_for(session: Session) -> None:
    await asyncio.shield(session.ended)


async def _first(*jobs: Coroutine[Any, Any, None]) -> None:
    """Run them until one ends, and raise what it raised. None is left running, to use a closed socket."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome


def _choose_subprotocol(_: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    """Clients written for websockify ask for `binary`, and newer ones for nothing."""
    return _BINARY if _BINARY in offered else None
