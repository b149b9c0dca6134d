"""An upgrade's status, for a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from migrations_plan.queries.status import Status
from migrations_plan.states import Database


def table(headings: str, rows: Iterable[Iterable[object]]) -> Table:
    drawn = Table(*headings.split("|"), box=box.SIMPLE_HEAD, pad_edge=False)
    for column in drawn.columns:
        column.overflow = "fold"
    for row in rows:
        drawn.add_row(*("unknown" if value is None else str(value) for value in row))
    return drawn


def print_status(console: Console, status: Status) -> None:
    console.print(f"This is release {status.release}.")
    if cloud := status.cloud:
        console.print(
            f"The cloud is expanded to release {cloud.expanded}, finalised at {cloud.finalized}, "
            f"with its data converted to {cloud.converted}."
        )
        console.print(table("Process|Role|Release", ((p.name, p.role, p.release) for p in status.processes)))
        console.print(
            table("Database|Schema|State", ((d.name, d.schema, _state(d)) for d in status.databases))
        )
        remaining = (
            (backfill.name, database, count, "running" if backfill.running else "")
            for backfill in status.data_migrations
            for database, count in backfill.remaining.items()
        )
        console.print(table("Data migration|Database|Remaining|Background", remaining))
    for line in status.retired:
        console.print(f"Waiting: {line}.", soft_wrap=True)
    console.print(f"{status.verdict.capitalize()}. {status.next.why}", soft_wrap=True)
    if status.next.command:
        console.print(f"Next: {status.next.command}")
    for blocker in status.next.blockers:
        console.print(f"Blocked by: {blocker}", soft_wrap=True)


def _state(database: Database) -> str:
    if database.trouble:
        return f"down: {database.trouble}"
    return "expanded" if database.expanded else f"lacks {len(database.missing_migrations)} migrations"
