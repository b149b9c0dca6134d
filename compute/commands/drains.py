"""`host drain` and `queue`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from uuid import UUID

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.core.policy import SYSTEM
from compute.actions import drains as actions
from compute.actions import live_migrations
from compute.commands.group import Subcommands, table
from compute.models import DrainStatus
from compute.queries import drains, migration_queues
from compute.store.drains import Outcome, Standing

REFRESH = 0.25
_LONGEST_REASON = 255


def declare(subcommands: Subcommands) -> None:
    parser = subcommands.add("drain", drain)
    parser.add_argument("name")
    parser.add_argument("--reason", help="Shown as the reason why the host is disabled.")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="Only show where each server would go.")
    mode.add_argument("--no-wait", action="store_true", help="Begin, and return at once.")
    mode.add_argument("--status", action="store_true", help="Only show how the latest drain stands.")
    mode.add_argument("--cancel", action="store_true", help="Abort its migrations. The host stays disabled.")

    parser = subcommands.add("queue", queue)
    parser.add_argument("name", nargs="?", help="Default: every host.")
    parser.add_argument("--abort", action="store_true", help="Abort all that have not begun to run.")


def drain(options: Namespace) -> str:
    """Disable a host and move its servers away. The exit status is 1 if any remain."""
    name = options.name
    if options.dry_run:
        return _plan(name)
    if options.status:
        return _summary(drains.latest(SYSTEM, name))
    if options.cancel:
        actions.cancel(SYSTEM, name)
        return f"The drain of {name} is being cancelled. `host restore {name}` enables the host again."
    if len(options.reason or "") > _LONGEST_REASON:
        raise InvalidField("reason", f"Use up to {_LONGEST_REASON} characters.")
    actions.drain(SYSTEM, name, options.reason)
    goes_on = f"The drain goes on. Follow it with `host drain {name}`, or stop it with `--cancel`."
    if options.no_wait:
        return goes_on
    try:
        (_draw_bars if sys.stdout.isatty() else _print_changes)(_follow(name))
    except KeyboardInterrupt:
        raise Conflict(goes_on) from None
    ended = drains.latest(SYSTEM, name)
    if ended.status != DrainStatus.DRAINED:
        raise Conflict(f"{_headline(ended)} The host stays disabled until `host restore {name}`.")
    return _headline(ended)


def queue(options: Namespace) -> str:
    """Show the live migrations that are running or waiting."""
    name = options.name
    if options.abort:
        return f"Aborted {len(live_migrations.abort_queued(SYSTEM, name))} queued migration(s)."
    queues = [migration_queues.of_host(SYSTEM, name)] if name else migration_queues.every(SYSTEM)
    rows = ((each.host, *_queued(entry)) for each in queues for entry in each.migrations)
    headings = ["HOST", "POSITION", "ID", "SERVER", "DESTINATION", "STATUS", "DONE", "WAITS FOR", "TASK"]
    return table(headings, rows)


def _queued(m: migration_queues.Entry) -> tuple[object, ...]:
    return m.position, m.id, m.server_id, m.destination, m.status, f"{m.percent}%", m.waits_for, m.task_id


def _plan(name: str) -> str:
    planned = drains.plan(SYSTEM, name)
    rows = ((each.server_id, each.name, each.destination, each.reason or "") for each in planned)
    movable = sum(each.destination is not None for each in planned)
    listing = table(["SERVER", "NAME", "DESTINATION", "WHY NOT"], rows)
    return f"{listing}\n{movable} of {len(planned)} servers can move. Nothing was changed."


def _summary(progress: drains.Progress) -> str:
    rows = ((each.server_id, each.name, _describe(each)) for each in progress.servers)
    return f"{table(['SERVER', 'NAME', 'STANDING'], rows)}\n{_headline(progress)}"


def _headline(progress: drains.Progress) -> str:
    drained = progress.status == DrainStatus.DRAINED
    state = "is drained" if drained else f"has a drain that is {progress.status}"
    return f"Host {progress.host} {state}: {progress.moved} of {progress.total} servers moved."


def _describe(server: Standing) -> str:
    where = f" to {server.destination}" if server.destination else ""
    return f"{server.outcome}{where}" + (f": {server.detail}" if server.detail else "")


def _follow(name: str) -> Iterator[drains.Progress]:
    while True:
        try:
            progress = drains.latest(SYSTEM, name)
        except DatabaseUnavailable:
            time.sleep(1)  # The drain waits for its cell too.
            continue
        yield progress
        if progress.finished_at:
            return
        time.sleep(REFRESH)


def _print_changes(updates: Iterable[drains.Progress]) -> None:
    printed: dict[UUID, str] = {}
    for progress in updates:
        for server in progress.servers:
            line = _describe(server)
            if server.outcome is not Outcome.DUE and printed.get(server.server_id) != line:
                printed[server.server_id] = line
                sys.stdout.write(
                    f"[{progress.moved}/{progress.total}] {server.name} ({server.server_id}) {line}\n"
                )
        sys.stdout.flush()


def _draw_bars(updates: Iterable[drains.Progress]) -> None:
    from rich import progress as bars  # Slow to load, and only a terminal needs it.

    name, standing = (
        bars.TextColumn(f"{{task.{field}}}", markup=False) for field in ("description", "fields[standing]")
    )
    with bars.Progress(name, bars.BarColumn(20), bars.TaskProgressColumn(), standing) as display:
        tasks: dict[UUID, bars.TaskID] = {}
        for progress in updates:
            for server in progress.servers:
                if server.server_id not in tasks:
                    tasks[server.server_id] = display.add_task(server.name, total=100, standing="")
                display.update(tasks[server.server_id], completed=server.percent, standing=_describe(server))
