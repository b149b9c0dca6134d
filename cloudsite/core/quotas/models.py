from django.db import models


class ProjectLimit(models.Model):
    """A project's own limit, in place of the default. No two services give a resource the same name."""

    project_id = models.CharField(max_length=255)
    resource = models.CharField(max_length=64)
    limit = models.IntegerField(help_text="-1 for none.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project_id", "resource"], name="project_limit_once")]
