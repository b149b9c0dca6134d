import pytest

from tests.network.building import Neutron


@pytest.fixture
def neutron(member):
    return Neutron(member)


@pytest.fixture
def operator(admin):
    return Neutron(admin)


@pytest.fixture
def outside(routing, operator):
    """An external network, 203.0.113.0/24."""
    return operator.external()
