"""Child processes that can be frozen and that never outlive their parent.

A parent that is killed outright cannot clean up, so each child has a tether: a shell that
blocks on a pipe from the parent, and signals the child when the pipe closes. Unlike Linux's
parent-death signal, this is not tied to the starting thread and also ends a frozen child.
"""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

from cloudsite.local.errors import LocalError

TETHER = 'read _; kill -s "$1" -- "-$2"; kill -s CONT -- "-$2"'
START_SECONDS = 120
POLL_SECONDS = 0.02


class Process:
    """A running program. It has its own session, so Ctrl-C reaches only the parent."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        log: Path,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
        orphan_signal: signal.Signals = signal.SIGKILL,
    ) -> None:
        self.log = log
        self.frozen = False
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                cwd=cwd,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        self._tether = subprocess.Popen(
            ["/bin/sh", "-c", TETHER, "tether", orphan_signal.name[3:], str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        if self._child.poll() is None:
            return True
        self._cut_tether()
        return False

    def wait_until(self, ready: Callable[[], bool], name: str) -> None:
        """Wait for the program to come up, or stop it and say why it did not."""
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if not self.running or time.monotonic() > deadline:
                self.kill()
                raise LocalError(f"{name} did not start: {self.last_words()} (see {self.log}).")
            time.sleep(POLL_SECONDS)

    def last_words(self) -> str:
        lines = self.log.read_bytes()[-2000:].decode(errors="replace").strip().splitlines()
        return lines[-1].strip() if lines else "it printed nothing"

    def stop(self, how: signal.Signals = signal.SIGTERM, *, grace: float = 15) -> None:
        """Ask the program to end, and kill it if it has not after `grace` seconds."""
        self.thaw()
        self._child.send_signal(how)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(grace)
        self.kill()

    def kill(self) -> None:
        self._signal_family(signal.SIGKILL)
        self._child.wait()
        self._cut_tether()

    def freeze(self) -> None:
        """Hang the program: its sockets stay open, and nothing answers on them."""
        # The parent goes first, so that it cannot fork a child that we would miss.
        self._child.send_signal(signal.SIGSTOP)
        self._signal_family(signal.SIGSTOP)
        self.frozen = True

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)
        self.frozen = False

    def _signal_family(self, number: signal.Signals) -> None:
        if not self.running:
            return
        descendants = psutil.Process(self.pid).children(recursive=True)
        for pid in [*(process.pid for process in descendants), self.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def _cut_tether(self) -> None:
        """Once the child is reaped its id may be reused, so the tether must never fire."""
        if self._tether.returncode is None:
            self._tether.kill()
            self._tether.communicate()
