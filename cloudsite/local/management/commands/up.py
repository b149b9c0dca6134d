from argparse import ArgumentParser, Namespace
from typing import Any

from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.local.commands import COMMANDS
from cloudsite.local.errors import LocalError


class Command(CloudCommand):
    """Makes a command that needs no Django known to `help` and `call_command`."""

    name = "up"

    def add_arguments(self, parser: ArgumentParser) -> None:
        COMMANDS[self.name](parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            options["run"](Namespace(**options))
        except LocalError as error:
            raise CommandError(str(error)) from error
