from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management import BaseCommand, CommandError

from cloudsite.local.commands import COMMANDS
from cloudsite.local.errors import LocalError


class Command(BaseCommand):
    """Makes a command that needs no Django known to `help` and `call_command`."""

    name = "up"
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        COMMANDS[self.name](parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            options["run"](Namespace(**options))
        except LocalError as error:
            raise CommandError(str(error)) from error
