import pytest

from tests.network.building import Neutron


@pytest.fixture
def neutron(member):
    return Neutron(member)


@pytest.fixture
def operator(admin):
    return Neutron(admin)
