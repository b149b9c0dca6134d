"""The open consoles: their limits, how each reaches its guest, and what ends it.

The event loop never waits for a database or a host. Each of those has a few threads of its own, so one that
hangs delays only the consoles that need it. A console that is open needs no database: while one is down, it
stays open until its token expires.
"""

import asyncio
import logging
import socket
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from django.db import connections

from cloudsite.core.db import CONTROL, DatabaseUnavailable
from cloudsite.core.errors import TooManyRequests
from cloudsite.core.threads import Pool
from compute.console_proxy.options import PER_PROJECT, PER_PROXY, PER_SERVER
from compute.drivers import HostUnreachable
from compute.models import ConsoleKind, Host
from compute.queries import console_access
from compute.queries.console_access import Access
from compute.store.drivers import driver_for

log = logging.getLogger(__name__)

T = TypeVar("T")

CHECK_SECONDS = 1.0
OPEN_SECONDS = 30.0
THREADS_PER_DATABASE = 2
THREADS_PER_HOST = 4

EXPIRED = "The console's URL has expired. Ask for a new one."
WITHDRAWN = "The server is deleted, or this URL no longer gives access to it."
GUEST_GONE = "The server has stopped or moved, or another console has taken its place."


class Session:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.host: str | None = None
        """None until it is known."""
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Why, in words for its user."""

    def end(self, reason: str) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)


class Sessions:
    def __init__(self) -> None:
        self._open: set[Session] = set()
        self._pools: dict[str, Pool] = {}
        self._opening: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()
        self._checks: dict[str, asyncio.Task[None]] = {}

    async def access_by(self, token: str) -> Access | None:
        # On threads apart from the checks', which a flood of bad tokens must not hold up.
        return await self._on("tokens", console_access.by_token, token)

    @contextmanager
    def admit(self, access: Access) -> Iterator[Session]:
        others = [each.access for each in self._open]
        for limit, whose, count in (
            (PER_SERVER, "server", sum(each.server == access.server for each in others)),
            (PER_PROJECT, "project", sum(each.project_id == access.project_id for each in others)),
            (PER_PROXY, "cloud", len(others)),
        ):
            if count >= limit.value:
                raise TooManyRequests(f"This {whose} has too many consoles open. The limit is {limit.value}.")
        session = Session(access)
        expiry = asyncio.get_running_loop().call_later(access.seconds_left, session.end, EXPIRED)
        self._open.add(session)
        try:
            yield session
        finally:
            self._open.remove(session)
            expiry.cancel()

    async def connect(self, session: Session) -> socket.socket:
        """One at a time for each server, so that a stuck guest does not take all of its host's threads."""
        turn = self._opening.setdefault(session.access.server, asyncio.Lock())
        try:
            async with asyncio.timeout(OPEN_SECONDS):
                await turn.acquire()
                # A thread cannot be stopped, so the turn outlasts a client that leaves.
                call = asyncio.create_task(self._reach(session))
                call.add_done_callback(lambda _: turn.release())
                try:
                    return await asyncio.shield(call)
                except asyncio.CancelledError:
                    call.add_done_callback(_close_unwanted)
                    raise
        except TimeoutError:
            raise HostUnreachable from None

    async def _reach(self, session: Session) -> socket.socket:
        access = session.access
        host = await self._on(f"cell {access.cell}", console_access.host_for, access)
        session.host = host.name
        threads = self._pool(f"host {host.name}", THREADS_PER_HOST)
        return await asyncio.wrap_future(threads.submit(_open, host, access))

    async def watch(self) -> None:
        """End each console whose token or guest has gone. It costs a few queries, however many are open."""
        try:
            while True:
                await asyncio.sleep(CHECK_SECONDS)
                self._begin_checks()
        finally:
            for check in self._checks.values():
                check.cancel()

    def _begin_checks(self) -> None:
        by_cell: defaultdict[str, list[Session]] = defaultdict(list)
        for session in self._open:
            if session.host:
                by_cell[session.access.cell].append(session)
        if self._open:
            self._begin(CONTROL, self._check_tokens, list(self._open))
        for cell, sessions in by_cell.items():
            self._begin(cell, self._check_guests, sessions)

    def _begin(
        self, database: str, check: Callable[[list[Session]], Awaitable[None]], sessions: list[Session]
    ) -> None:
        async def run() -> None:
            try:
                with suppress(DatabaseUnavailable):
                    await check(sessions)
            except Exception:
                log.exception("The open consoles could not be checked in %s", database)

        if database not in self._checks or self._checks[database].done():
            self._checks[database] = asyncio.create_task(run())

    async def _check_tokens(self, sessions: list[Session]) -> None:
        digests = {session.access.digest for session in sessions}
        in_force = {access.digest for access in await self._on("checks", console_access.in_force, digests)}
        for session in sessions:
            if session.access.digest not in in_force:
                session.end(WITHDRAWN)

    async def _check_guests(self, sessions: list[Session]) -> None:
        cell, servers = sessions[0].access.cell, {session.access.server for session in sessions}
        hosts = await self._on(f"cell {cell}", console_access.running_on, cell, servers)
        for session in sessions:
            if hosts.get(session.access.server) != session.host:
                session.end(GUEST_GONE)

    async def _on(self, pool: str, query: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._pool(pool, THREADS_PER_DATABASE).submit(query, *arguments))

    def _pool(self, name: str, size: int) -> Pool:
        return self._pools.setdefault(name, Pool(f"consoles: {name}", size))


def _open(host: Host, access: Access) -> socket.socket:
    driver = driver_for(host)
    try:
        return (driver.open_screen if access.kind is ConsoleKind.SCREEN else driver.open_serial)(
            access.server
        )
    finally:
        connections.close_all()  # There may be as many of these threads as hosts.


def _close_unwanted(call: asyncio.Task[socket.socket]) -> None:
    if not call.cancelled() and call.exception() is None:
        call.result().close()
