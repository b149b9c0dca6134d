"""Child processes that can be frozen and that never outlive their parent.

A parent that is killed outright cannot clean up, so each child has a tether: a shell that
blocks on a pipe from the parent, and signals the child when the pipe closes. Unlike Linux's
parent-death signal, this is not tied to the starting thread and also ends a frozen child.
"""

import abc
import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import IO

import psutil

from cloudsite.local.errors import LocalError

TETHER = 'read _; kill -s "$1" -- "-$2"; kill -s CONT -- "-$2"'
START_SECONDS = 120
POLL_SECONDS = 0.02
TRACEBACK = "Traceback (most recent call last):\n"
LINES_SHOWN = 20


def try_lock(file: IO[str]) -> bool:
    """Lock a file until every process that has it open has closed it or died."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def last_words(output: str) -> str:
    """The end of a failed program's output, without stack frames. The cause is seldom the very last line."""
    _, traceback, rest = output.rpartition(TRACEBACK)
    lines = [line for line in rest.splitlines() if line.strip()]
    if traceback:
        lines = list(dropwhile(lambda line: line.startswith(" "), lines))[:LINES_SHOWN]
    return "\n".join(lines[-LINES_SHOWN:]) or "it printed nothing"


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
        with log.open("ab") as output:
            self._log_start = output.tell()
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

    @property
    def succeeded(self) -> bool:
        return self._child.poll() == 0

    @property
    def frozen(self) -> bool:
        return self.running and psutil.Process(self.pid).status() == psutil.STATUS_STOPPED

    def wait_until(self, ready: Callable[[], bool], name: str, *, seconds: float = START_SECONDS) -> None:
        """Wait for the program to come up, or stop it and say why it did not."""
        deadline = time.monotonic() + seconds
        while not ready():
            if (not self.running and not ready()) or time.monotonic() > deadline:
                self.kill()
                raise LocalError(f"{name} did not start: {last_words(self.output)} (see {self.log}).")
            time.sleep(POLL_SECONDS)

    @property
    def output(self) -> str:
        """What this run has added to the log."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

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
        while self.running and not self.frozen:
            time.sleep(POLL_SECONDS / 10)

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)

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


class Program(abc.ABC):
    """A server that can be started again after it has stopped: each time a new process."""

    stop_signal = signal.SIGTERM
    process: Process | None = None

    @abc.abstractmethod
    def _launch(self) -> Process: ...

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.running

    @property
    def frozen(self) -> bool:
        return self.process is not None and self.process.frozen

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process and self.process.running else None

    def start(self) -> Process:
        if self.process is None or not self.process.running:
            self.process = self._launch()
        return self.process

    def stop(self) -> None:
        if self.process:
            self.process.stop(self.stop_signal)

    def kill(self) -> None:
        if self.process:
            self.process.kill()

    def freeze(self) -> None:
        if self.process:
            self.process.freeze()

    def thaw(self) -> None:
        if self.process:
            self.process.thaw()
