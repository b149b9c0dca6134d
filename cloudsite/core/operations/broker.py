"""The Celery application: one task for each kind of work, and one Redis queue for each database."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from celery import Celery
from django.conf import settings

from cloudsite.core.configuration import BROKER_MASTER, SENTINEL_PASSWORD

QUEUE_PREFIX = "cloudsite."
NODE_PREFIX = "cloudsite@"
"""A Celery node's name in the fleet is its own, less this."""
WAKE = "cloudsite.wake"
_WORKER = "cloudsite.core.operations.worker"
_TIME_OUTS = {"socket_timeout": 1, "socket_connect_timeout": 1}


def queue_of(database: str) -> str:
    return f"{QUEUE_PREFIX}{database}"


def route(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], *_: Any, **__: Any) -> Any:
    """Every task's first argument is its database."""
    database = args[0] if args else (kwargs or {}).get("database")
    return {"queue": queue_of(database)} if database else None


# With no broker a worker still runs, on its sweepers alone. Django's fix-up would reconnect for every task.
app = Celery("cloudsite", broker=settings.BROKER_URL or "memory://", fixups=[])
app.conf.update(
    task_routes=(route,),
    task_ignore_result=True,  # The row holds it.
    # Without these, publishing to a frozen Redis blocks for ever.
    task_publish_retry=False,
    broker_connection_timeout=1,
    broker_transport_options={
        **_TIME_OUTS,
        "master_name": BROKER_MASTER.value or None,
        "sentinel_kwargs": {**_TIME_OUTS, "password": SENTINEL_PASSWORD.value or None},
        "max_retries": 0,
        "ack_emulation": False,  # A lapsed lease brings a dead worker's work back, sooner than Redis would.
    },
    # A worker outlives any outage of the broker.
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    imports=(f"{_WORKER}.arguments",),  # Its signals come before the bootsteps load.
    worker_redirect_stdouts=False,
    worker_pool=f"{_WORKER}.pool:TaskPool",
    # With a limit, the messages for one hung host could fill it and keep urgent ones out.
    worker_prefetch_multiplier=0,
    worker_enable_prefetch_count_reduction=False,
    worker_disable_rate_limits=True,
)
app.steps["worker"].add(f"{_WORKER}.bootsteps:Sweeper")
app.steps["consumer"].update({f"{_WORKER}.bootsteps:PromptEvents", f"{_WORKER}.bootsteps:NoRestoring"})
app.autodiscover_tasks(lambda: settings.INSTALLED_APPS)


def publish(database: str, operation_id: int | None, task_id: UUID | None) -> None:
    """Send `cloudsite.wake`, the one task that every release knows."""
    app.send_task(WAKE, (database, operation_id), task_id=str(task_id) if task_id else None)
