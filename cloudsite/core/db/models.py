import uuid

from django.db import models


class Cell(models.Model):
    """One cell's database. Read these through `cells`, which caches them and sets up their aliases."""

    name = models.CharField(primary_key=True, max_length=63)
    uuid = models.UUIDField(unique=True, default=uuid.uuid4)
    sealed_url = models.TextField()
    disabled = models.BooleanField(default=False, help_text="Takes no new servers.")
    expanded_to = models.PositiveIntegerField(help_text="The newest release whose schema it has.")
    last_contact = models.DateTimeField(null=True, help_text="When a worker last heard from it.")
    created_at = models.DateTimeField(auto_now_add=True)
