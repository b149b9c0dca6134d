"""The Image service's Celery tasks, each named after its kind of work. Their steps are in `workflows`."""

from cloudsite.core.operations.task import task_of
from cloudsite.images.workflows import Sweep

sweep = task_of(Sweep)
