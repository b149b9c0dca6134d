"""Celery's pool in a Cloudsite worker: threads, shared out by each database's dispatcher."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from celery.concurrency.base import BasePool, apply_target

from cloudsite.core.operations.dispatcher import Job, thread_counts
from cloudsite.core.operations.runner import Runner
from cloudsite.core.operations.workflow import WorkClass, kinds
from cloudsite.core.threads import Pool


class TaskPool(BasePool):
    signal_safe = False
    body_can_be_buffer = True
    runner: Runner
    """Set by the bootstep."""

    def on_start(self) -> None:
        self._other_tasks = Pool("task", 1)

    def on_apply(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        callback: Callable[..., Any],
        accept_callback: Callable[..., Any],
        **_: Any,
    ) -> None:
        name, _id, request, *_body = args
        call = partial(apply_target, target, args, kwargs, callback, accept_callback)
        given = dict(zip(("database", "operation_id"), request["args"], strict=False)) | request["kwargs"]
        operation_id = given.get("operation_id")
        dispatcher = self.runner.dispatcher(str(given.get("database")))
        if name not in kinds or dispatcher is None or not isinstance(operation_id, int):
            self._other_tasks.submit(call)
            return
        request["dispatcher"] = dispatcher
        # A task that was sent by hand has no headers, and a later release may have more classes.
        asked = request.get("work_class")
        work_class = WorkClass(asked) if asked in list(WorkClass) else kinds[name].work_class
        dispatcher.submit(Job(operation_id, work_class, request.get("lane") or "", call))

    def _get_info(self) -> dict[str, Any]:
        sizes = thread_counts(self.limit)
        busy = {
            database: Counter(job.work_class for job in sweeper.dispatcher.running())
            for database, sweeper in dict(self.runner.sweepers).items()
        }
        return {
            "implementation": f"{__name__}:{type(self).__name__}",
            "max-concurrency": sum(sizes.values()) * len(busy),
            "threads": {
                database: {each.value: {"busy": counts[each], "max": sizes[each]} for each in WorkClass}
                for database, counts in busy.items()
            },
        }
