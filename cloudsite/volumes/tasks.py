"""A Celery task for each of this app's workflows, named after its kind."""

from cloudsite.core.operations.task import tasks_of

globals().update(tasks_of("cloudsite.volumes"))
