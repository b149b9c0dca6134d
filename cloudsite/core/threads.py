"""A bounded thread pool that shrinks. Idle threads end and give back their database connections,
which `ThreadPoolExecutor`'s never do; with many cells that would hold thousands of them."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, TypeVar

from django.db import connections

T = TypeVar("T")

IDLE_SECONDS = 20.0
"""Or one for each database, if that is more: with many cells, connecting anew is much of the idle load."""


class Pool(Executor):
    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.size = size
        self._lock = threading.Lock()
        self._jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        # A stack, so that light load reuses one thread and lets the others end.
        self._idle: list[threading.Event] = []
        self._threads = 0
        self._own = threading.local()

    def submit(self, job: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            self._jobs.append((future, partial(job, *args, **kwargs)))
            if self._idle:
                self._idle.pop().set()
            elif self._threads < self.size:
                self._add_thread()
        return future

    def leave(self) -> None:
        """For a job that will wait long: its thread stops counting as one of the pool's, and ends with it."""
        with self._lock:
            if not hasattr(self._own, "left"):
                self._own.left = True
                self._threads -= 1
                if self._jobs:
                    self._add_thread()

    def _add_thread(self) -> None:
        self._threads += 1
        threading.Thread(target=self._work, name=self.name, daemon=True).start()

    def _work(self) -> None:
        try:
            while not hasattr(self._own, "left") and (taken := self._take()):
                future, job = taken
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(job())
                    except Exception as error:
                        future.set_exception(error)
        finally:
            connections.close_all()

    def _take(self) -> tuple[Future[Any], Callable[[], Any]] | None:
        while True:
            with self._lock:
                if self._jobs:
                    return self._jobs.popleft()
                called = threading.Event()
                self._idle.append(called)
            called.wait(max(IDLE_SECONDS, len(connections.settings)))
            with self._lock:
                if not called.is_set():
                    self._idle.remove(called)
                    self._threads -= 1
                    return None
