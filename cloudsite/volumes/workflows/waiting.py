"""Run an operator's work on a back end, and wait for its outcome."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation, State
from cloudsite.core.operations.workflow import Workflow
from cloudsite.volumes.drivers.programs import TIMEOUT

_POLL_SECONDS = 0.05
_PATIENCE = 6
"""In time-outs of a back end. The work may have to queue behind calls that hang."""


@dataclass(frozen=True, slots=True)
class Runner:
    """The workers have other machines, users and sandboxes than a command has, so only their word counts."""

    on_workers: bool

    @classmethod
    def best(cls) -> Self:
        """The workers, or this process if none is running."""
        return cls(bool(members.refresh().workers(CONTROL)))

    def start(
        self, workflow: type[Workflow], subject: object, lane: str, data: Mapping[str, Any]
    ) -> Operation:
        delay = 0 if self.on_workers else self._seconds
        return operations.start(workflow, subject, database=CONTROL, data=data, lane=lane, delay=delay)

    def finish(self, started: Sequence[Operation]) -> list[str]:
        """For each, the `problem` that it left in its data, or why it did not end well. Empty for none."""
        gives_up_at = time.monotonic() + self._seconds
        for operation in started:
            if not self.on_workers:
                operations.run_now(operation)
            while self.on_workers and operation.finished_at is None and time.monotonic() < gives_up_at:
                time.sleep(_POLL_SECONDS)
                operation.refresh_from_db()
                if operation.finished_at:
                    gives_up_at = time.monotonic() + self._seconds
        return [self._problem(each) for each in started]

    @property
    def _seconds(self) -> float:
        return max(_PATIENCE * TIMEOUT.value, 60)

    def _problem(self, operation: Operation) -> str:
        if operation.state == State.DONE:
            return str(operation.data.get("problem", ""))
        return operation.error or f"No worker finished {operation.kind} in {self._seconds:g} s."
