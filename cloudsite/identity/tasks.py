"""Identity's Celery tasks, each named after its kind of work. Their steps are in `workflows`."""

from cloudsite.core.operations.task import task_of
from cloudsite.identity.workflows import Purge

purge = task_of(Purge)
