import sqlite3

import pytest

from cloudsite.core.db import CONTROL, aliases, schema


@pytest.fixture(scope="session")
def _empty_sqlite(tmp_path_factory):
    return tmp_path_factory.mktemp("placement") / "empty.sqlite3"


@pytest.fixture(params=["postgresql", "sqlite"])
def either_database(request, cloud, tmp_path, _empty_sqlite):
    """The `cloud`, with its control database on each engine in turn."""
    if request.param == "sqlite":
        if not _empty_sqlite.exists():
            _empty_sqlite.touch()
            aliases.point(CONTROL, f"sqlite:///{_empty_sqlite}")
            schema.migrate(CONTROL)
        copy = tmp_path / "control.sqlite3"
        sqlite3.connect(_empty_sqlite).backup(sqlite3.connect(copy))
        aliases.point(CONTROL, f"sqlite:///{copy}")
    yield cloud
    aliases.point(CONTROL, cloud.urls[CONTROL])
