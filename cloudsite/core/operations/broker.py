"""Celery on Redis: one task, whose signature never changes, and one queue for each database."""

from uuid import UUID

from celery import Celery
from django.conf import settings

from cloudsite.core.operations import doorbell

app = Celery("cloudsite", broker=settings.BROKER_URL or None, fixups=[])
app.conf.update(
    task_ignore_result=True,
    # Without these, publishing to a frozen Redis blocks for ever.
    task_publish_retry=False,
    broker_connection_timeout=1,
    broker_transport_options={"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0},
    # A worker outlives any outage of the broker.
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_prefetch_multiplier=64,
)


def queue_of(database: str) -> str:
    return f"cloudsite.{database}"


@app.task(name="cloudsite.wake")
def wake(database: str, operation_id: int | None) -> None:
    """Have this worker look for due rows. The id is for people who read the queue; the row decides."""
    if bell := doorbell.listeners.get(database):
        bell.set()


def publish(database: str, operation_id: int | None, task_id: UUID | None) -> None:
    wake.apply_async(
        (database, operation_id), queue=queue_of(database), task_id=str(task_id) if task_id else None
    )
