import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from cloudsite.identity import seed


class Command(BaseCommand):
    help = (
        "Create the standard roles and the first admin, or restore a locked-out admin. "
        "The password is asked for, or read from standard input."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", default="admin", help="The admin's name. Default: admin.")
        parser.add_argument("--project", default="admin", help="Their project's name. Default: admin.")

    def handle(self, *args: Any, **options: Any) -> None:
        user = seed.bootstrap(options["user"], _password(), options["project"])
        self.stdout.write(f"{user.name} is an admin of the project {options['project']} and of the system.")


def _password() -> str:
    if sys.stdin.isatty():
        password = getpass.getpass()
        if getpass.getpass("Again: ") != password:
            raise CommandError("The passwords differ. Nothing was changed.")
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise CommandError("The password is empty. Type it when asked, or pipe it in.")
    return password
