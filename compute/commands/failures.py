"""`host evacuate` and `restore`."""

import sys
import time
from argparse import Namespace
from contextlib import suppress

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import CloudError, Conflict
from cloudsite.core.operations.models import Operation, State
from cloudsite.core.policy import SYSTEM
from compute.actions import drains, rebuilding
from compute.commands.drains import REFRESH
from compute.commands.group import Subcommands
from compute.host_states import HostState
from compute.queries import hosts

_STEPS = {
    "read_on": "Powering it on.",
    "await_host": "Waiting for it to answer.",
    "clear": "Removing its stale guests.",
}


def declare(subcommands: Subcommands) -> None:
    parser = subcommands.add("evacuate", evacuate)
    parser.add_argument("name")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--server", action="append", metavar="ID", help="This server. It may be repeated.")
    which.add_argument("--all", action="store_true", help="Every server that is still there.")
    parser.add_argument("--image", metavar="ID", help="Build from this image, in place of the server's own.")

    parser = subcommands.add("restore", restore)
    parser.add_argument("name")
    parser.add_argument("--no-wait", action="store_true", help="Begin, and return at once.")


def evacuate(options: Namespace) -> str:
    """Restart servers of a host that is down on other hosts. They lose any disks that only it can reach."""
    if options.image and options.all:
        raise Conflict("--image replaces a server's disks. Name each server that it is for with --server.")
    there = hosts.servers_on(hosts.named(options.name))
    for server in set(options.server or ()).difference(there):
        raise Conflict(f"Host {options.name} has no server with the id {server}.")
    lines, refused = [], 0
    for server in dict.fromkeys(options.server or there):
        try:
            rebuilding.evacuate(SYSTEM, server, leave_stopped=False, image_id=options.image)
            lines.append(f"{there[server]} ({server}) is being evacuated.")
        except CloudError as refusal:
            lines.append(f"{there[server]} ({server}) stays. {refusal.message}")
            refused += 1
    if refused:
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        raise Conflict(f"{refused} of {len(lines)} servers stay on host {options.name}.")
    return "\n".join(lines) or f"Host {options.name} has no servers."


def restore(options: Namespace) -> str:
    """Let a drained or fenced host take servers again. A fenced one is first powered on and cleared."""
    goes_on = f"The restore of {options.name} goes on. Run this command again to follow it."
    if operation := drains.restore(SYSTEM, options.name):
        if options.no_wait:
            return goes_on
        try:
            _follow(operation)
        except KeyboardInterrupt:
            raise Conflict(goes_on) from None
        if operation.state != State.DONE:
            raise Conflict(f"Host {options.name} stays fenced. {operation.error}")
    elif hosts.named(options.name).state is HostState.UNREACHABLE:
        return (
            f"Host {options.name} is enabled, but does not answer. "
            "If it is fenced before it does, restore it again."
        )
    return f"Host {options.name} takes servers again."


def _follow(operation: Operation) -> None:
    said = None
    while operation.finished_at is None:
        if (line := _STEPS.get(operation.step, said)) != said:
            sys.stdout.write(f"{line}\n")
            sys.stdout.flush()
            said = line
        time.sleep(REFRESH)
        with suppress(DatabaseUnavailable):  # The restore waits for its cell too.
            operation.refresh_from_db()
