from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management import BaseCommand, CommandError

from cloudsite.local.commands import PlainCommand
from cloudsite.local.errors import LocalError


class Listed(BaseCommand):
    """Makes a command that needs no Django known to `help` and `call_command`."""

    plain: PlainCommand
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.plain.describe(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.plain.run(Namespace(**options))
        except LocalError as error:
            raise CommandError(str(error)) from error
