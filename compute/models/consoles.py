"""The tokens in consoles' URLs."""

from django.db import models

from cloudsite.core.db.fields import CascadingKey
from compute.models.mappings import InstanceMapping


class ConsoleKind(models.TextChoices):
    """By the API's name for its protocol."""

    SCREEN = "vnc"
    SERIAL = "serial"


class ConsoleToken(models.Model):
    """It names a server and no host or port, so it follows that server and can never reach another."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="The token is not stored.")
    mapping = CascadingKey[InstanceMapping](InstanceMapping, related_name="console_tokens")
    kind = models.CharField(max_length=16)
    user_id = models.CharField(max_length=255, help_text="Who asked for it.")
    scope_id = models.CharField(max_length=255, null=True, help_text="Their project; null for the system.")
    roles = models.JSONField(help_text="The names of the roles that they asked with.")
    expires_at = models.DateTimeField(db_index=True)
