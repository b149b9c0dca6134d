"""Core's Celery tasks."""

from cloudsite.core import workflows
from cloudsite.core.operations.broker import wake
from cloudsite.core.operations.task import task_of

__all__ = ["purge", "wake"]

purge = task_of(workflows.PurgeOperations)
