"""The command lines of `up` and `local`, the two commands that run without Django."""

import argparse
import math
import os
import sys
from collections.abc import Callable, Sequence

from cloudsite.local import control, host_outages
from cloudsite.local.errors import LocalError, NoSuchPart
from cloudsite.local.folder import DEFAULT_FOLDER, Folder
from cloudsite.local.supervisor import OUTAGE_ACTIONS
from cloudsite.local.up import up

DEFAULT_PORT = 8000


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError("must be 0 or more")
    return value


def _add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dir",
        default=os.environ.get("CLOUDSITE_DIR") or DEFAULT_FOLDER,
        help=f"the cloud's folder (default: CLOUDSITE_DIR, or {DEFAULT_FOLDER})",
    )


def _up_parser(parser: argparse.ArgumentParser) -> None:
    parser.description = "Run a whole cloud on this machine, with its data in one folder, until Ctrl-C."
    _add_folder(parser)
    parser.add_argument(
        "--port",
        type=whole_number(0, 65535),
        default=DEFAULT_PORT,
        help="on 127.0.0.1; 0 takes any free port (default: %(default)s)",
    )
    parser.add_argument("--cells", type=whole_number(1, 100), help="how many cells (default: 2)")
    parser.add_argument(
        "--cells-per-server",
        type=whole_number(1, 25),
        metavar="N",
        help="with --postgres, in a new folder: how many cells share a PostgreSQL server (default: 1)",
    )
    hosts = parser.add_mutually_exclusive_group()
    hosts.add_argument(
        "--hosts", type=whole_number(0, 10_000), help="simulated hosts in each cell (default: 2)"
    )
    hosts.add_argument(
        "--libvirt", metavar="URI", help="one real host, such as qemu:///system, and no simulated ones"
    )
    parser.add_argument(
        "--allow-unprotected",
        action="store_true",
        help="let the real host run servers whose security groups it cannot enforce, as on qemu:///session",
    )
    parser.add_argument(
        "--postgres",
        action="store_true",
        help="run on private PostgreSQL clusters, Redis and Celery workers, instead of SQLite",
    )
    parser.add_argument(
        "--devstack",
        action="store_true",
        help="add the logins, flavors, image and networks of DevStack, and write openrc and tempest.conf",
    )
    parser.add_argument(
        "--migration-seconds", type=seconds, metavar="S", help="how long a simulated live migration takes"
    )
    parser.set_defaults(run=up)


def _local_parser(parser: argparse.ArgumentParser) -> None:
    parser.description = "Stop, freeze or list a local cloud's parts and hosts, to simulate an outage."
    parser.add_argument(
        "action",
        choices=[*OUTAGE_ACTIONS, "status"],
        help="a stopped part refuses connections; a frozen one hangs",
    )
    parser.add_argument(
        "name", nargs="?", default="", help="a part such as cell2 (see status), or a simulated host"
    )
    _add_folder(parser)
    parser.set_defaults(run=_local)


def _local(options: argparse.Namespace) -> None:
    if options.action != "status" and not options.name:
        raise LocalError(f"Say what to {options.action}, as in `local {options.action} cell2`.")
    folder = Folder(options.dir)
    try:
        answer = control.ask(folder.control_socket, options.action, options.name)
    except NoSuchPart as unknown:
        answer = host_outages.stage(folder, options.action, options.name, unknown)
    print(answer)
    if options.action == "status":
        running = [name for name, state, *_ in map(str.split, answer.splitlines()) if state == "running"]
        for line in host_outages.status(folder, running):
            print(line)


COMMANDS = {"up": _up_parser, "local": _local_parser}
"""Each describes its command to a parser, and sets `run`."""


def main(argv: Sequence[str]) -> None:
    """Run one of COMMANDS. `argv` is the program, the command's name and its arguments."""
    program, name, *arguments = argv
    parser = argparse.ArgumentParser(prog=f"{os.path.basename(program)} {name}")
    COMMANDS[name](parser)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except LocalError as error:
        sys.exit(str(error))
