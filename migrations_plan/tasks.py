"""The upgrades' Celery tasks, each named after its kind of work. Their steps are in `workflows`."""

from cloudsite.core.operations.task import task_of
from migrations_plan.workflows import Backfill

backfill = task_of(Backfill)
