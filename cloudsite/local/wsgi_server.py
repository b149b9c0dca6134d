"""Gunicorn, set up for Cloudsite: preloaded, threaded, and gentle when it stops."""

import contextlib
import gc
import mmap
import socket
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.workers.gthread import ThreadWorker

from cloudsite.core.threads import Pool

MOST_WORKERS = 256
GIVE_WAY_SECONDS = 0.001
KEEP_ALIVE_SECONDS = 75  # Longer than a balancer's, so that the balancer is the one to hang up.


@dataclass(frozen=True)
class Listening:
    bind: str
    workers: int
    threads: int
    drain_seconds: int


class _RequestThreads(Executor):
    """Light load stays on one warm thread, and idle ones give back their connections to every cell."""

    def __init__(self, size: int) -> None:
        self._pool = Pool("request", size)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._pool.submit(partial(fn, *args, **kwargs))


class FairWorker(ThreadWorker):
    """A worker that lets a less busy one accept first.

    Whichever process wakes first takes a new connection, and clients keep their connections.
    Left to chance, one core may serve seven clients of eight while the other idles.
    """

    seat: int
    connections = memoryview(mmap.mmap(-1, 4 * 4 * MOST_WORKERS)).cast("i")
    """Shared by the forks: at each worker's seat, how many connections it holds."""

    def get_thread_pool(self) -> Executor:
        return _RequestThreads(self.cfg.threads)

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        self.connections[self.seat] = self.nr_conns
        super().wait_for_and_dispatch_events(timeout)

    def accept(self, listener: socket.socket) -> None:
        if self.nr_conns > min(self.connections[: self.cfg.workers]) + 1:
            time.sleep(GIVE_WAY_SECONDS)
        super().accept(listener)


class Server(BaseApplication):
    """`each_process` is entered in every worker before it serves, and left once it has drained."""

    def __init__(
        self,
        application: WSGIApplication,
        listening: Listening,
        each_process: Callable[[], contextlib.AbstractContextManager[object]],
    ) -> None:
        self._application = application
        self._listening = listening
        self._each_process = each_process
        self._entered = contextlib.ExitStack()
        super().__init__()

    def load_config(self) -> None:
        for name, value in {
            "bind": self._listening.bind,
            "workers": self._listening.workers,
            "threads": self._listening.threads,
            "graceful_timeout": self._listening.drain_seconds,
            "worker_class": FairWorker,
            "forwarded_allow_ips": "",  # CLOUDSITE_TRUSTED_PROXIES decides.
            "preload_app": True,
            "keepalive": KEEP_ALIVE_SECONDS,
            "limit_request_line": 8190,
            "control_socket_disable": True,
            "pre_fork": self._before_fork,
            "post_worker_init": lambda _: self._entered.enter_context(self._each_process()),
            "worker_exit": lambda _arbiter, _worker: self._entered.close(),
        }.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return self._application

    def _before_fork(self, arbiter: Arbiter, worker: FairWorker) -> None:
        taken = {sibling.seat for sibling in arbiter.WORKERS.values()}
        worker.seat = min(set(range(len(taken) + 1)) - taken)
        # A collection writes to every object it visits, which would unshare the parent's pages.
        gc.freeze()
        # Python's 700 would start dozens of collections within one long answer, which has no cycles.
        gc.set_threshold(20_000)
