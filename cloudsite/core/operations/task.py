"""The Celery task that runs a kind of work. An app's `tasks.py` makes its own with `tasks_of`.

A task is named after its kind, such as "compute.stop". Its arguments are a database and an operation's id.

Start work with `actions.start`, which writes the row and sends the task. The task takes the row and runs its
steps until it sleeps or ends, so a message that is lost, late or repeated changes nothing.

| The operation | The task |
|---|---|
| Is done, or was cancelled | Succeeds, with that word as its result |
| Has failed | Fails, with the operation's error |
| Sleeps | Is retried: a message with the same id and an ETA waits in a worker, and holds no thread |
"""

from typing import Any

from celery import Task
from celery.exceptions import Ignore, Retry

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.operations.broker import app
from cloudsite.core.operations.dispatcher import Dispatcher
from cloudsite.core.operations.models import Operation, State
from cloudsite.core.operations.workflow import Reconciler, Workflow, kinds


class OperationFailed(Exception):
    pass


class OperationTask(Task):  # type: ignore[type-arg]
    workflow: type[Workflow]
    throws = (OperationFailed,)  # The engine has logged it.

    def run(self, database: str, operation_id: int) -> str:
        dispatcher: Dispatcher | None = self.request.get("dispatcher")
        if dispatcher is None:
            raise OperationFailed(
                f"{self.name} runs only in a worker that serves {database}. Elsewhere, use `run_now`."
            )
        try:
            if execution := dispatcher.run(operation_id):
                return self._report(execution.operation, execution.sleeping_for)
            # Say what the row says, or this duplicate's start would be a monitor's last word on the task.
            if operation := Operation.objects.using(database).filter(pk=operation_id).first():
                return self._report(operation, None if operation.owner else 0)
            return "There is no such operation."
        except DatabaseUnavailable as outage:
            raise Retry(outage.message) from None  # By the sweeper, when the database is back.

    def _report(self, operation: Operation, sleeping_for: float | None) -> str:
        if operation.state == State.FAILED:
            raise OperationFailed(operation.error)
        if operation.state != State.OPEN:
            return str(operation.state)
        if str(operation.task_id) != self.request.id:
            next_task = "Its next round is" if issubclass(self.workflow, Reconciler) else "It goes on as"
            return f"{next_task} task {operation.task_id}."
        if sleeping_for is None:
            raise Ignore  # Another worker has it, and reports under the same id.
        raise Retry(operation.error or f"Waiting at {operation.step}.")


def task_of(workflow: type[Workflow]) -> OperationTask:
    members: dict[str, Any] = {
        "name": workflow.kind,
        "workflow": workflow,
        "__doc__": workflow.__doc__,
        "__module__": workflow.__module__,
    }
    task: OperationTask = app.register_task(type(workflow.__name__, (OperationTask,), members)())
    return task


def tasks_of(app_name: str) -> dict[str, OperationTask]:
    """A task for each of the app's workflows, by the last word of its kind."""
    ours = (each for each in kinds.values() if each.__module__.startswith(f"{app_name}."))
    return {each.kind.rpartition(".")[2]: task_of(each) for each in ours}
