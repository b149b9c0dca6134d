"""Core's Celery tasks."""

from cloudsite.core.operations import outbox
from cloudsite.core.operations.broker import WAKE, app
from cloudsite.core.operations.task import tasks_of

globals().update(tasks_of("cloudsite.core"))


@app.task(name=WAKE)
def wake(database: str, operation_id: int | None) -> None:
    """Have this worker's sweeper look now. It stands in for the named tasks until an upgrade is final."""
    outbox.wake_sweeper(database)
