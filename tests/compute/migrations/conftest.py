import pytest

from compute.drivers.simulator import MIGRATION_SECONDS
from tests.kit.compute import lift_quota
from tests.kit.migrations import advance, migrate, stall


@pytest.fixture(autouse=True)
def instant_migrations(set_option):
    set_option(MIGRATION_SECONDS, 0)


@pytest.fixture
def source(hosts):
    return hosts["cell1-host1"]


@pytest.fixture
def on_source(admin, boot):
    """`on_source(3)` boots that many servers on cell1-host1."""
    lift_quota(admin)
    return lambda count, **fields: [boot(admin, host="cell1-host1", **fields) for _ in range(count)]


@pytest.fixture
def server(on_source):
    return on_source(1)[0]


@pytest.fixture
def queue(admin, source, on_source):
    """Three migrations: one that runs and does not converge, and two behind it."""
    servers = on_source(3)
    stall(source)
    migrations = [migrate(admin, server) for server in servers]
    advance()
    return migrations
