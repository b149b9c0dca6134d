import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from baremetal import inventory
from baremetal.actions.imports import Outcome, import_nodes, remarks, summary
from cloudsite.core.errors import BadRequest
from cloudsite.core.management import CloudCommand
from cloudsite.core.policy import SYSTEM


class Command(CloudCommand):
    help = "Import an inventory of bare-metal nodes from a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        about = "Enrol the nodes in a CSV, YAML or JSON file, or bring them up to date with it."
        subcommands = parser.add_subparsers(required=True)
        add = subcommands.add_parser("import", help=about, description=about).add_argument
        add("file", metavar="FILE", help="`-` reads standard input.")
        add("--dry-run", action="store_true", help="Check everything and say what would change.")
        add(
            "--provide",
            action="store_true",
            help="Also verify the nodes and make them available, which may erase them.",
        )
        add("--ignore", action="append", default=[], metavar="COLUMN", help="Leave this column out.")

    def handle(
        self, *args: Any, file: str, dry_run: bool, provide: bool, ignore: list[str], **options: Any
    ) -> None:
        found = inventory.load(_content(file), ignore=ignore)
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Checking" if dry_run else "Importing", total=len(found.entries))
            results = import_nodes(
                SYSTEM,
                found.entries,
                problems=found.problems,
                dry_run=dry_run,
                provide=provide,
                progress=lambda: bar.advance(task),
            )
        for result in results:
            if result.outcome is not Outcome.UNCHANGED:
                what = f" ({', '.join(result.changed)})" if result.changed else ""
                self.stdout.write(f"{result.node}: {'would be ' if dry_run else ''}{result.outcome}{what}")
        for remark in (*remarks(results), *found.remarks):
            self.stdout.write(remark)
        self.stdout.write(f"{'Dry run, so nothing was written: ' if dry_run else ''}{summary(results)}.")


def _content(file: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise BadRequest(f"Cannot read {file}: {error.strerror}.") from None
