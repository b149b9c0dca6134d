from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from baremetal.store.restoring import held_nodes_note, hold_nodes
from cloudsite.audit.actions.repairs import end_needless_holds
from cloudsite.backup import actions
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.management import CloudCommand
from cloudsite.core.policy import SYSTEM


def _cell_and_url(text: str) -> tuple[str, str]:
    name, _, url = text.partition("=")
    if not url or "://" in name:
        raise ArgumentTypeError("must be NAME=URL")
    return name, url


class Command(CloudCommand):
    help = "Restore a backup into empty databases. The control database is CLOUDSITE_DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="a folder that `backup` made")
        parser.add_argument(
            "--cell",
            type=_cell_and_url,
            action="append",
            default=[],
            metavar="NAME=URL",
            help="restore this cell to a new URL, in place of the one that it had",
        )
        parser.add_argument(
            "--only",
            metavar="NAME",
            help="restore just this cell, or with `default` the control database, beside the others",
        )
        parser.add_argument(
            "--hold-nodes",
            action="store_true",
            help="put every bare-metal node but the hosts' in maintenance, as `--only default` always does",
        )

    def handle(
        self, *args: Any, folder: Path, cell: list[tuple[str, str]], only: str | None, **options: Any
    ) -> None:
        found = actions.restore(folder.absolute(), dict(cell), only)
        if options["hold_nodes"]:
            hold_nodes()
        if only:
            self.stdout.write(f"Restored {only} as it was at {found.taken_at}.")
        else:
            self.stdout.write(f"Restored {', '.join(found.vendors)} as they were at {found.taken_at}.")
            for name in found.missing:
                self.stdout.write(
                    f"The backup lacks {name}, which is left as it is. If it is gone, restore it from "
                    f"another backup with `--only {name}`, or run `cell remove {name} --lost`."
                )
        if found.release < RELEASE and only not in found.sealed_urls:
            self.stdout.write(
                f"They are expanded for release {RELEASE}. `upgrade status` names the next step."
            )
        if not (only or found.missing):
            self.stdout.write("Run `audit` before you start any worker: the hosts may have moved on since.")
        elif end_needless_holds(SYSTEM):
            self.stdout.write("An audit finds no difference from the rest of the cloud.")
        else:
            self.stdout.write("It is on hold until the differences are mended. Run `audit --repair`.")
        if note := held_nodes_note():
            self.stdout.write(note)
