"""Gunicorn, set up for Cloudsite: preloaded, threaded, and gentle when it stops."""

import contextlib
import gc
from collections.abc import Callable
from dataclasses import dataclass
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter

from cloudsite.local.serving.worker import FairWorker

KEEP_ALIVE_SECONDS = 75  # Longer than a balancer's, so that the balancer is the one to hang up.


@dataclass(frozen=True)
class Listening:
    bind: str
    workers: int
    threads: int
    drain_seconds: int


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
