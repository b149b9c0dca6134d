import pytest

from cloudsite.core.db import cells
from compute.drivers.simulator import MIGRATION_SECONDS


@pytest.fixture
def backup(cloud, tmp_path, set_option, monkeypatch):
    set_option(MIGRATION_SECONDS, 0)
    monkeypatch.setattr(cells, "FRESH_FOR", 0.05)  # No other process has to notice the restore.
    return tmp_path / "backup"
