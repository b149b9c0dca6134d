import pytest

from compute.store.drivers import BACKENDS
from tests.kit.failures import running_on


@pytest.fixture(autouse=True)
def no_guest_runs_twice(monkeypatch):
    """Checked at every write to a simulated guest."""
    backend, twice = type(BACKENDS["simulator"]), []

    def checked(write):
        def write_and_check(self, cell_name, *arguments, **where):
            outcome = write(self, cell_name, *arguments, **where)
            uuid = where.get("uuid") or arguments[0].uuid
            if len(hosts := running_on(uuid, cell_name)) > 1:
                twice.append((uuid, hosts))
            return outcome

        return write_and_check

    for name in ("add", "change"):
        monkeypatch.setattr(backend, name, checked(getattr(backend, name)))
    yield
    assert not twice
