import sys
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from cloudsite.core.errors import CloudError
from cloudsite.core.management import CloudCommand
from cloudsite.core.policy import SYSTEM
from migrations_plan.actions import backfills
from migrations_plan.management.tables import table
from migrations_plan.states import total

RUN_AGAIN, STUCK = 1, 2


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


class Command(CloudCommand):
    help = (
        "Convert rows from the previous release's format while the cloud serves. "
        "Also called migrate-data. Exit status 0: nothing remains anywhere. "
        "1: progress was made; run it again. 2: stuck, through errors or a cell that it names."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--max-count", type=_positive, metavar="N", help="convert at most N rows in all")

    def handle(self, *args: Any, max_count: int | None, **options: Any) -> None:
        console = Console(file=options.get("stdout"), markup=False, highlight=False)
        try:
            run = self._run(console, max_count)
        except CloudError as refusal:
            console.print(refusal.message, soft_wrap=True)
            sys.exit(STUCK)
        rows = ((name, t.found, t.done, total(run.remaining[name])) for name, t in run.tallies.items())
        console.print(table("Data migration|Found|Done|Remaining", rows))
        for name, tally in run.tallies.items():
            for error in tally.errors:
                console.print(f"{name} failed on {error}", soft_wrap=True)
            for cell in tally.down:
                console.print(f"{name} is waiting for {cell}, which is down or not expanded.", soft_wrap=True)
        if run.complete:
            console.print("Nothing remains.")
        elif run.worth_repeating(max_count):
            console.print("Rows remain. Run this again.")
            sys.exit(RUN_AGAIN)
        else:
            console.print("Stuck: running this again will not help until that is mended.")
            sys.exit(STUCK)

    def _run(self, console: Console, max_count: int | None) -> backfills.Run:
        before = backfills.count(SYSTEM)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True) as progress:
            bars = {name: progress.add_task(name, total=total(counts)) for name, counts in before.items()}
            return backfills.run(SYSTEM, max_count, lambda name, rows: progress.advance(bars[name], rows))
