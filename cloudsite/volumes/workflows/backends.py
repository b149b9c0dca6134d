"""Watch each back end, and sweep it. Each gets work of its own, so that one which hangs delays no other."""

import logging
import socket
from contextlib import ExitStack, suppress
from typing import ClassVar

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Next, Reconciler, WorkClass, Workflow, step
from cloudsite.core.options import Option
from cloudsite.volumes.drivers import probes
from cloudsite.volumes.drivers.ceph import Ceph
from cloudsite.volumes.drivers.directory import Directory
from cloudsite.volumes.drivers.errors import BackendFull, StorageError
from cloudsite.volumes.drivers.protocol import Access, Capacity
from cloudsite.volumes.models import Backend
from cloudsite.volumes.store import backends, messages, storage, sweeping
from cloudsite.volumes.workflows.waiting import Runner

log = logging.getLogger(__name__)

CHECK_INTERVAL = Option("storage_check_interval", 30.0, "Seconds between checks of a back end and its room.")


class BackendWorkflow(Workflow):
    """Its subject is a back end's id."""

    allowed_seconds = 3600.0
    repeatable = True

    @classmethod
    def start_on(cls, backend: Backend) -> Operation:
        key = f"{cls.kind}:{backend.pk}"
        return operations.start(cls, backend.pk, database=CONTROL, key=key, lane=backend.lane)


class Check(BackendWorkflow):
    """It leaves any `problem` in its data.

    With `thorough` there, it also writes to a real back end. With a `trial`, it uses those columns in place
    of the row's, records nothing, and leaves the `capacity`.
    """

    kind = "volumes.check_backend"
    work_class = WorkClass.URGENT

    @classmethod
    def thoroughly(cls, backend: Backend, runner: Runner) -> str:
        return runner.finish([runner.start(cls, backend.pk, backend.lane, {"thorough": True})])[0]

    @classmethod
    def try_out(cls, backend: Backend, access: Access, runner: Runner, *, is_new: bool = False) -> Capacity:
        """Raises `Conflict` with what is wrong."""
        data = {"thorough": True, "trial": backends.columns_of(access), "is_new": is_new}
        # A lane of its own: the old access may have filled the usual one with calls that hang.
        operation = runner.start(cls, backend.pk, f"trial of {backend.lane}", data)
        if problem := runner.finish([operation])[0]:
            raise Conflict(f"Back end {backend.name} was not {'added' if is_new else 'changed'}. {problem}")
        return Capacity(*operation.data["capacity"])

    @step
    def measure(self) -> Next:
        if trial := self.data.get("trial"):
            backend = Backend(pk=self.subject, name="on trial", **trial)
        elif found := Backend.objects.filter(pk=self.subject).first():
            backend = found
        else:
            return self.done()
        result: Capacity | str
        try:
            result = self._use(backend)
        except StorageError as error:
            log.warning("Back end %s failed its check: %s", backend.name, error.detail)
            # Workers differ in their mounts and packages.
            where = "" if backend.is_simulated else f"On {socket.gethostname()}: "
            result = self.data["problem"] = where + error.detail
        with self.transaction():
            if not self.data.pop("trial", None):
                backends.record_check(backend, result)
            elif isinstance(result, Capacity):
                self.data["capacity"] = [result.total, result.free]
            return self.done()

    def _use(self, backend: Backend) -> Capacity:
        driver = backends.driver_for(backend)
        with ExitStack() as on_failure:
            if self.data.get("is_new") and isinstance(driver, Directory):
                driver.mark()
                on_failure.callback(driver.unmark)
            capacity = driver.capacity()
            # A full one is no worse than full, and must still take a new key.
            if self.data.get("thorough") and capacity.free and isinstance(driver, Ceph | Directory):
                with suppress(BackendFull):
                    probes.exercise(driver)
            on_failure.pop_all()
        return capacity


class Sweep(BackendWorkflow):
    """Remove what late or dead workers left, and the cached copies of deleted images.

    With `clear` in its data, the back end is about to be removed, and every cached image goes.
    """

    kind = "volumes.sweep_backend"
    work_class = WorkClass.BULK

    @classmethod
    def clear(cls, backend: Backend, runner: Runner) -> str:
        """Returns why it could not, if so."""
        return runner.finish([runner.start(cls, backend.pk, backend.lane, {"clear": True})])[0]

    @step
    def sweep(self) -> Next:
        if backend := Backend.objects.filter(pk=self.subject, problem="").first():
            try:
                self._sweep(backend, clear="clear" in self.data)
            except StorageError as error:
                log.warning("Back end %s was not swept: %s", backend.name, error.detail)
                self.data["problem"] = error.detail  # The next round tries again.
        return self.done()

    def _sweep(self, backend: Backend, *, clear: bool) -> None:
        driver = backends.driver_for(backend)
        for name in sweeping.unwanted(backend, driver.disks(), every_image=clear):
            driver.delete(name)
        driver.tidy()
        sweeping.expire_tombstones(backend)
        if clear and isinstance(driver, Directory):
            driver.unmark()


class _ForEachBackend(Reconciler):
    work: ClassVar[type[BackendWorkflow]]

    def reconcile(self) -> None:
        for backend in storage.working_backends():
            self.work.start_on(backend)


class StartChecks(_ForEachBackend):
    kind = "volumes.check_backends"
    work_class = WorkClass.URGENT
    run_every = CHECK_INTERVAL
    work = Check


class StartSweeps(_ForEachBackend):
    kind = "volumes.sweep_backends"
    run_every = 600.0
    work = Sweep

    def reconcile(self) -> None:
        super().reconcile()
        messages.expire()
        storage.forget_lost()
