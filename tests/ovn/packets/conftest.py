import pytest

from tests.network.building import Neutron
from tests.ovn.packets.site import Site


@pytest.fixture
def neutron(ovn_lab, member):
    return Neutron(member)


@pytest.fixture
def neighbour(ovn_lab, stranger):
    """Another project."""
    return Neutron(stranger)


@pytest.fixture
def operator(ovn_lab, admin):
    return Neutron(admin)


@pytest.fixture
def public(operator):
    """An external network, 203.0.113.0/24, whose gateway is the lab's `outside`."""
    return operator.external(**{"provider:network_type": "flat"})


@pytest.fixture
def site(ovn_lab):
    return Site(ovn_lab)
