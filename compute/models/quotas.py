from django.db import models


class Quota(models.Model):
    """One limit of a project, or of a user within it. Usage is never stored: it is counted."""

    project_id = models.CharField(max_length=255)
    user_id = models.CharField(max_length=255, default="", help_text="Empty for the project as a whole.")
    resource = models.CharField(max_length=64)
    limit = models.IntegerField(help_text="-1 for none.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project_id", "user_id", "resource"], name="quota_once")
        ]


class QuotaClass(models.Model):
    """One limit of a class. That named `default` applies to projects with no limit of their own."""

    name = models.CharField(max_length=255)
    resource = models.CharField(max_length=64)
    limit = models.IntegerField(help_text="-1 for none.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "resource"], name="quota_class_once")]


class Headroom(models.Model):
    """What a project can certainly still take. See `compute.store.headroom`."""

    project_id = models.CharField(max_length=255, primary_key=True)
    instances = models.BigIntegerField()
    cores = models.BigIntegerField()
    ram = models.BigIntegerField()
    expires_at = models.DateTimeField()
