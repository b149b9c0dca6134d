"""The base of Cloudsite's management commands."""

from django.core.management import BaseCommand, CommandError


class CloudCommand(BaseCommand):
    requires_system_checks: list[str] = []  # They load every view. `check` runs them.
