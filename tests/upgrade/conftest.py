import io
from dataclasses import dataclass

import pytest
from django.core.management import CommandError, call_command

from cloudsite.core.db import CONTROL, aliases
from cloudsite.core.errors import CloudError


@dataclass
class Ended:
    status: int
    output: str

    def row(self, first):
        """The cells of the table row that begins so."""
        return next(line.split() for line in self.output.splitlines() if line.split()[:1] == [first])


@pytest.fixture
def manage(cloud, monkeypatch):
    """Run a command on the in-process cloud, and end as `manage.py` would."""
    monkeypatch.setenv("COLUMNS", "160")

    def run(*arguments):
        output = io.StringIO()
        try:
            call_command(*arguments, stdout=output)
        except SystemExit as ending:
            return Ended(ending.code, output.getvalue())
        except (CloudError, CommandError) as error:
            return Ended(1, f"{output.getvalue()}{error}")
        return Ended(0, output.getvalue())

    return run


@pytest.fixture
def on_both_vendors(cloud, tmp_path):
    """Calls `review(aliases)` for PostgreSQL and for SQLite, and gives all the objections."""

    def run(review):
        found = review([CONTROL, "cell1"])
        try:
            for alias in (CONTROL, "cell1"):
                (tmp_path / alias).touch()
                aliases.point(alias, f"sqlite://{tmp_path / alias}")
            return found + review([CONTROL, "cell1"])
        finally:
            for alias in (CONTROL, "cell1"):
                aliases.point(alias, cloud.urls[alias])

    return run
