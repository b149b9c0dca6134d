"""Gunicorn's threaded worker, changed so that only its event loop ever waits for a client.

The stock one reads a request and writes its answer on one of its few threads, and lingers over a closing
connection in the loop itself. Here the loop reads the request, queues it by tenant, and sends whatever of
the answer the socket did not take at once.
"""

import contextlib
import errno
import mmap
import resource
import selectors
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from django.db import connections
from gunicorn.workers.gthread import STOP_KEEPALIVE_LINGER, ThreadWorker

from cloudsite.core import turns
from cloudsite.core.threads import Pool
from cloudsite.local.serving.client import TIMEOUT, Client
from cloudsite.local.serving.fair_queue import FairQueue, Spent, Start
from cloudsite.local.serving.tenants import Tenants

MOST_WORKERS = 256
GIVE_WAY_SECONDS = 0.001
MOST_BUFFERED = 128 * 2**20
"""Bytes of requests and answers that a process keeps for its clients."""
LINGER_SECONDS = 5.0
"""How long a client may go on sending after its answer. Closing on unread data could destroy the answer."""
_SWEEP_SECONDS = 0.25
_GONE = (errno.EPIPE, errno.ECONNRESET, errno.ENOTCONN)


class _Turn(turns.Turn):
    """Used on the request's thread. It reaches the queue through the event loop."""

    def __init__(self, worker: "FairWorker", client: Client) -> None:
        self._worker = worker
        self._client = client
        self._began: Spent | None = _clocks()

    def give_up(self) -> None:
        if self._began is not None:
            for connection in connections.all(initialized_only=True):
                if not connection.in_atomic_block:
                    connection.close()
            self._worker.tpool.leave()
            self._worker.method_queue.defer(self.end())

    def take_again(self) -> None:
        if self._began is None:
            granted = threading.Event()
            self._worker.method_queue.defer(lambda: self._worker.queue.add(self._client.tenant, granted.set))
            granted.wait()
            self._began = _clocks()

    def end(self) -> Callable[[], None]:
        """Returns what the event loop must do about it."""
        if self._began is None:
            return lambda: None
        began, now, self._began = self._began, _clocks(), None
        spent = Spent(now.processor - began.processor, now.elapsed - began.elapsed)
        proved = self.request.tenant if self.request else None
        return partial(self._worker.end_turn, self._client, spent, proved)


def _clocks() -> Spent:
    return Spent(time.thread_time(), time.monotonic())


class FairWorker(ThreadWorker):
    """It also lets a less busy worker accept first.

    Whichever process wakes first takes a new connection, and clients keep their connections.
    Left to chance, one core may serve seven clients of eight while the other idles.
    """

    seat: int
    connections = memoryview(mmap.mmap(-1, 4 * 4 * MOST_WORKERS)).cast("i")
    """Shared by the forks: at each worker's seat, how many connections it holds."""

    def init_process(self) -> None:
        self.queue = FairQueue(self.cfg.threads, self.cfg.workers)
        self._tenants = Tenants()
        self._clients: set[Client] = set()
        self._watched: set[Client] = set()
        self._queued: dict[Client, Start] = {}
        self._closing_at: dict[Client, float] = {}
        self._sweep_at = self._notify_at = self._due_in = 0.0
        self._stopping_at: float | None = None
        _, allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):  # The usual 1,024 is too few for 1,000 clients.
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, allowed))
        super().init_process()

    def get_thread_pool(self) -> Pool:
        """Light load stays on one warm thread, and idle ones give back their connections to every cell."""
        return Pool("request", self.cfg.threads)

    def notify(self) -> None:
        """Gunicorn would tell its master that this process lives twice for every request."""
        if time.monotonic() >= self._notify_at:
            self._notify_at = time.monotonic() + _SWEEP_SECONDS
            super().notify()

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        self.connections[self.seat] = self.nr_conns
        super().wait_for_and_dispatch_events(min(timeout, self._due_in))
        if time.monotonic() >= self._sweep_at:
            self._sweep()
        self._due_in = self.queue.start_due()

    def accept(self, listener: socket.socket) -> None:
        if self.nr_conns > min(self.connections[: self.cfg.workers]) + 1:
            time.sleep(GIVE_WAY_SECONDS)
        try:
            client = Client(*listener.accept(), listener.getsockname())
        except (BlockingIOError, ConnectionAbortedError):
            return
        if self.nr_conns + 1 >= self.worker_connections:
            self._drop_from_greediest(lambda _: 1)
        self._clients.add(client)
        self.nr_conns += 1
        self._step(self._read, client)

    def end_turn(self, client: Client, spent: Spent, proved: str | None) -> None:
        self.queue.finish(client.tenant, spent, proved)
        if proved:
            client.tenant = proved
            self._tenants.learn(client.headers, proved)

    # The steps of a connection, in order. Each runs in the event loop, but for `_serve`.

    def _read(self, client: Client) -> None:
        if client.receive():
            self._queue_if_whole(client)
        else:
            self._close(client)

    def _queue_if_whole(self, client: Client) -> None:
        try:
            if client.request is None and client.read_head(self.cfg):
                client.tenant = self._tenants.of(client.headers, client.peer)
        except Exception as error:
            self.handle_error(None, client, client.client, error)
            self._write(client, keep=False)
            return
        if client.request is None or not client.has_body:
            self._watch(client, selectors.EVENT_READ, self._read)
            return
        self._unwatch(client)
        self._queued[client] = partial(self._start, client)
        self.queue.add(client.tenant, self._queued[client])

    def _start(self, client: Client) -> None:
        del self._queued[client]
        client.hand_over_body()
        self.tpool.submit(self._serve, client)

    def _serve(self, client: Client) -> None:
        turn, keep = _Turn(self, client), False
        try:
            with turns.taking(turn):
                keep = self.handle_request(client.request, client)
        except StopIteration:  # Gunicorn has logged a failure in the middle of the answer.
            pass
        except Exception as error:
            if not isinstance(error, OSError):
                self.handle_error(client.request, client, client.client, error)
            elif error.errno not in _GONE:
                self.log.exception("Socket error processing request.")
        finally:
            self.method_queue.defer(self._served, client, turn.end(), keep)

    def _served(self, client: Client, end_turn: Callable[[], None], keep: bool) -> None:
        end_turn()
        client.end_request()
        self._step(partial(self._write, keep=keep), client)

    def _write(self, client: Client, *, keep: bool) -> None:
        if not client.flush():
            self._watch(client, selectors.EVENT_WRITE, partial(self._write, keep=keep))
        elif keep:
            self._queue_if_whole(client)
        else:
            client.socket.shutdown(socket.SHUT_WR)
            self._closing_at[client] = time.monotonic() + LINGER_SECONDS
            self._watch(client, selectors.EVENT_READ, self._linger)

    def _linger(self, client: Client) -> None:
        if not client.receive():
            self._close(client)
        client.discard_input()

    def _close(self, client: Client) -> None:
        self._unwatch(client)
        if start := self._queued.pop(client, None):
            self.queue.remove(client.tenant, start)
        self._closing_at.pop(client, None)
        self._clients.remove(client)
        self.nr_conns -= 1
        client.socket.close()

    def _step(self, step: Callable[[Client], None], client: Client, _socket: object = None) -> None:
        if client in self._clients:  # An earlier event of this round may have closed it.
            try:
                step(client)
            except OSError:
                self._close(client)

    def _watch(self, client: Client, event: int, step: Callable[[Client], None]) -> None:
        change = self.poller.modify if client in self._watched else self.poller.register
        change(client.socket, event, partial(self._step, step, client))
        self._watched.add(client)

    def _unwatch(self, client: Client) -> None:
        if client in self._watched:
            self._watched.remove(client)
            self.poller.unregister(client.socket)

    def _sweep(self) -> None:
        """Close the connections that have been silent too long, and any that take too much memory."""
        now, patience = time.monotonic(), TIMEOUT.value
        self._sweep_at = now + _SWEEP_SECONDS
        if not self.alive and self._stopping_at is None:
            self._stopping_at = now + STOP_KEEPALIVE_LINGER  # A next request may be on its way.
        stopping = self._stopping_at is not None and now >= self._stopping_at
        for client in list(self._watched):
            silence = (0 if stopping else self.cfg.keepalive) if client.idle else patience
            if now >= self._closing_at.get(client, client.active_at + silence):
                self._close(client)
        held = {client: client.buffered for client in (*self._watched, *self._queued)}
        while sum(held.values()) > MOST_BUFFERED:
            del held[self._drop_from_greediest(lambda client: held.get(client, 0))]

    def _drop_from_greediest(self, weight: Callable[[Client], int]) -> Client:
        """Of the tenant whose connections weigh most, end the one that has been silent longest."""
        weights: Counter[str] = Counter()
        for client in self._clients:
            weights[client.tenant] += weight(client)
        victim = max(
            filter(weight, self._clients), key=lambda client: (weights[client.tenant], -client.active_at)
        )
        if victim in self._watched or victim in self._queued:
            self._close(victim)
        else:  # Its thread will find it closed.
            victim.active_at = time.monotonic()
            with contextlib.suppress(OSError):
                victim.socket.shutdown(socket.SHUT_RDWR)
        return victim
