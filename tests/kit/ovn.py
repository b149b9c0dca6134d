"""Real OVN for the in-process cloud. Its parts, which need no pytest, are in tests/ovn/."""

import pytest

from cloudsite.network.workflows import link
from tests.ovn.central import Central
from tests.ovn.lab import Lab


@pytest.fixture(scope="session")
def _central():
    with Central() as central:
        yield central


@pytest.fixture(scope="session")
def _ovn_lab():
    with Lab() as lab:
        yield lab


@pytest.fixture
def ovn(cloud, _central, monkeypatch):
    """The cloud uses this `Central`, which has no chassis and an empty northbound database."""
    _central.start()
    for row in _central.south.rows("Chassis"):
        _central.sbctl("chassis-del", row["name"])
    use(_central, monkeypatch)
    yield _central
    link.close()


@pytest.fixture
def ovn_lab(cloud, _ovn_lab, monkeypatch):
    """The cloud uses this `Lab`, with two gateway chassis. Mark its tests `packets`."""
    _ovn_lab.start()
    use(_ovn_lab.central, monkeypatch)
    yield _ovn_lab
    link.close()
    _ovn_lab.unplug_guests()


def use(central, monkeypatch):
    central.empty()
    for variable, value in central.variables.items():
        monkeypatch.setenv(variable, value)
