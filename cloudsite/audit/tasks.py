"""The audit's Celery tasks, each named after its kind of work. Their steps are in `workflows`."""

from cloudsite.audit.workflows import Repair, WatchForRestores
from cloudsite.core.operations.task import task_of

repair = task_of(Repair)
watch_for_restores = task_of(WatchForRestores)
