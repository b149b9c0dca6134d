"""A management command that is made of subcommands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import orjson

from cloudsite.core.management import CloudCommand

Handler = Callable[[Namespace], str]
"""Does the work, and returns what to print. A `CloudError` becomes one line and exit status 1."""


class Subcommands:
    def __init__(self, parser: ArgumentParser) -> None:
        self._choices = parser.add_subparsers(required=True, metavar="ACTION")

    def add(self, name: str, handler: Handler) -> ArgumentParser:
        """The handler's docstring is the subcommand's help."""
        parser = self._choices.add_parser(name, help=handler.__doc__, description=handler.__doc__)
        parser.set_defaults(handler=handler)
        return parser


class CommandGroup(CloudCommand):
    groups: ClassVar[Sequence[Callable[[Subcommands], None]]]
    """Each declares some subcommands."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        subcommands = Subcommands(parser)
        for declare in self.groups:
            declare(subcommands)

    def handle(self, *args: Any, handler: Handler, **options: Any) -> str:
        return handler(Namespace(**options))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns, which read the same on a terminal and through a pipe."""
    lines = [[*headings], *(["-" if value is None else str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def as_json(rows: object) -> str:
    return orjson.dumps(rows, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z).decode()
