"""The options of `celery worker`: what each means here, or why it is refused."""

import logging
from collections.abc import Mapping
from logging.handlers import WatchedFileHandler
from typing import Any

import click
from celery import signals
from celery.concurrency import get_implementation, thread
from celery.utils.text import str_to_list
from django.conf import settings

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.errors import BadRequest
from cloudsite.core.operations.broker import NODE_PREFIX, QUEUE_PREFIX, queue_of
from cloudsite.core.operations.worker.pool import TaskPool

_NO_PROCESSES = "The worker has threads and no child processes."
_NO_KILLING = "A step is never killed. Each kind of work has a deadline of its own."
_NO_LIMIT = "With a limit on prefetching, the tasks for one hung host would keep urgent ones out."
_REFUSED = {
    "autoscale": "Threads start as they are needed, and end when idle. Set the most with --concurrency.",
    "time_limit": _NO_KILLING,
    "soft_time_limit": _NO_KILLING,
    "max_tasks_per_child": _NO_PROCESSES,
    "max_memory_per_child": _NO_PROCESSES,
    "prefetch_multiplier": _NO_LIMIT,
}


@signals.celeryd_init.connect
def _keep_queue_options(instance: Any, options: Mapping[str, Any], **_: Any) -> None:
    """Celery does not pass these two on to bootsteps."""
    instance.queue_options = options.get("queues"), options.get("exclude_queues")


@signals.setup_logging.connect
def _keep_our_logging(loglevel: int | None, logfile: str | None, **_: Any) -> None:
    """Log as our other processes do, but obey --loglevel and --logfile. Celery then leaves logging alone."""
    root = logging.getLogger()
    if loglevel and loglevel != logging.WARNING:
        for name in ("celery", *settings.PACKAGES):
            logging.getLogger(name).setLevel(loglevel)
    if logfile:
        file = WatchedFileHandler(logfile)
        file.setFormatter(root.handlers[0].formatter)
        root.handlers = [file]


def refuse_what_cannot_work(worker: Any, options: Mapping[str, Any]) -> None:
    if pool := _unusable_pool(worker):
        raise BadRequest(
            f"The {pool} pool cannot run Cloudsite's work. Steps need threads of the process that renews "
            "their leases, shared out so that a hung cell or host delays no other. Leave out --pool."
        )
    for name, reason in _REFUSED.items():
        if options.get(name) or getattr(worker, name, None):
            raise BadRequest(f"--{name.replace('_', '-')} cannot be used. {reason}")
    if worker.app.conf.worker_disable_prefetch:
        raise BadRequest(f"--disable-prefetch cannot be used. {_NO_LIMIT}")


def name_in_fleet(worker: Any) -> str:
    return str(worker.hostname).removeprefix(NODE_PREFIX)


def databases(worker: Any) -> list[str] | None:
    """Those that -Q and -X leave; None for all, with the cells that are added later."""
    wanted, excluded = (
        [_database_of(queue) for queue in str_to_list(given) or () if queue] for given in worker.queue_options
    )
    if not (wanted or excluded):
        return None
    if left := [each for each in dict.fromkeys(wanted or (CONTROL, *cells.names())) if each not in excluded]:
        return left
    raise BadRequest("Every queue is excluded, which leaves this worker nothing to do.")


def _database_of(queue: str) -> str:
    name = queue.strip().removeprefix(QUEUE_PREFIX)
    if name in (CONTROL, "control"):
        return CONTROL
    if name not in cells.names():
        queues = ", ".join(queue_of(each) for each in (CONTROL, *cells.names()))
        raise BadRequest(f"There is no cell named {name}. The queues are {queues}.")
    return name


def _unusable_pool(worker: Any) -> str | None:
    pool = get_implementation(worker.pool_cls)
    if pool is thread.TaskPool:
        return None  # Ours is a thread pool too, and stands in for it.
    if pool is not TaskPool:
        return str(pool.__module__.rpartition(".")[2])
    # Celery takes `--pool prefork` for its default, and puts the configured pool in its place without a word.
    command = click.get_current_context(silent=True)
    typed = command and command.get_parameter_source("pool") is click.core.ParameterSource.COMMANDLINE
    return "prefork" if typed else None
