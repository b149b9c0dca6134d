"""Keeps a local cloud's services running, and stages outages on request."""

import time
from collections.abc import Callable, Container, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from cloudsite.local.errors import LocalError, NoSuchPart
from cloudsite.local.services import Service

OUTAGE_ACTIONS = ("stop", "start", "freeze", "thaw")
LONGEST_PAUSE_SECONDS = 30


@dataclass
class Watched:
    service: Service
    restart: bool
    wanted: bool = True
    pause: float = 0
    restarted_at: float = 0

    @property
    def state(self) -> str:
        if not self.service.running:
            return "stopped"
        return "frozen" if self.service.frozen else "running"


class Supervisor:
    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._watched: dict[str, Watched] = {}
        self._tiers: list[list[Service]] = []

    def start(self, services: Mapping[str, Service], *, restart: bool, optional: Container[str] = ()) -> None:
        """Start a tier side by side, going on without any of `optional` that fails to.

        Tiers are stopped in the reverse order.
        """

        def start_one(name: str) -> None:
            try:
                services[name].start()
            except LocalError as error:
                if name not in optional:
                    raise
                self._report(str(error))

        self._watched |= {name: Watched(service, restart) for name, service in services.items()}
        self._tiers.append(list(services.values()))
        _side_by_side(partial(start_one, name) for name in services)

    def stop_all(self) -> None:
        # Thawing comes first, or a process that waits for a frozen one would be slow to leave.
        for watched in self._watched.values():
            watched.service.thaw()
        for tier in reversed(self._tiers):
            _side_by_side(service.stop for service in tier if service.pid)

    def tend(self) -> None:
        """Restart or report whatever has ended without being asked to."""
        for name, watched in self._watched.items():
            if not watched.wanted or watched.service.running:
                continue
            if watched.restart:
                self._restart(name, watched)
            else:
                watched.wanted = False
                self._report(f"{name} has stopped. To bring it back: local start {name}")

    def handle(self, action: str, name: str) -> str:
        if action == "status":
            return self._status()
        if name not in self._watched:
            raise NoSuchPart(f"This cloud has no {name!r}. It has {', '.join(self._watched)}.")
        watched = self._watched[name]
        service = watched.service
        match action:
            case "stop":
                watched.wanted = False
                service.stop()
            case "start":
                service.thaw()
                service.start()
                watched.wanted = True
            case "freeze" | "thaw" if not service.running:
                raise LocalError(f"{name} is stopped. Start it first.")
            case "freeze":
                service.freeze()
            case "thaw":
                service.thaw()
            case _:
                raise LocalError(f"Cannot {action!r}. Choose from {', '.join(OUTAGE_ACTIONS)}.")
        outcome = f"{name} is {watched.state}."
        self._report(outcome)
        return outcome

    def _restart(self, name: str, watched: Watched) -> None:
        """The pause doubles for as long as the service keeps ending soon after it starts."""
        age = time.monotonic() - watched.restarted_at
        if age < watched.pause:
            return
        settled = age > 2 * LONGEST_PAUSE_SECONDS
        watched.pause = 1 if settled else min(2 * watched.pause, LONGEST_PAUSE_SECONDS)
        watched.restarted_at = time.monotonic()
        self._report(f"{name} ended unexpectedly. Starting it again.")
        try:
            watched.service.start()
        except LocalError as error:
            self._report(str(error))

    def _status(self) -> str:
        return "\n".join(
            f"{name:<10}{watched.state:<10}{watched.service.pid or ''}".rstrip()
            for name, watched in self._watched.items()
        )


def _side_by_side(jobs: Iterable[Callable[[], None]]) -> None:
    with ThreadPoolExecutor(max_workers=4) as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()
