from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from cloudsite.backup import actions
from cloudsite.core.fleet.release import RELEASE


def _cell_and_url(text: str) -> tuple[str, str]:
    name, _, url = text.partition("=")
    if not url or "://" in name:
        raise ArgumentTypeError("must be NAME=URL")
    return name, url


class Command(BaseCommand):
    help = "Restore a backup into empty databases. The control database is CLOUDSITE_DATABASE_URL."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument(
            "--cell",
            type=_cell_and_url,
            action="append",
            default=[],
            metavar="NAME=URL",
            help="restore this cell to a new URL, in place of the one that it had",
        )

    def handle(self, *args: Any, folder: Path, cell: list[tuple[str, str]], **options: Any) -> None:
        found = actions.restore(folder.absolute(), dict(cell))
        self.stdout.write(f"Restored {', '.join(found.vendors)} as they were at {found.taken_at}.")
        if found.release < RELEASE:
            self.stdout.write(
                f"They are expanded for release {RELEASE}. `upgrade status` names the next step."
            )
        self.stdout.write("Run `audit` before you start any worker: the hosts may have moved on since.")
