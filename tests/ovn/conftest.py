"""A tenant's networks, for the tests of the sync."""

from types import SimpleNamespace

import pytest

from tests.network.building import Neutron
from tests.ovn.reading import SECRET
from tests.ovn.syncing import settle


@pytest.fixture
def neutron(ovn, member):
    return Neutron(member)


@pytest.fixture
def scene(neutron, admin):
    """A port behind a router, with a floating IP, all in OVN."""
    text = {"name": SECRET, "description": SECRET}
    outside = Neutron(admin).external()
    subnet = neutron.subnet(network=neutron.create("network", **text), **text)
    group = neutron.create("security_group", **text)
    port = neutron.port(subnet, security_groups=[group["id"]], **text)
    router = neutron.router(outside, subnet, **text)
    floating = neutron.floating_ip(outside, port, description=SECRET)
    settle()
    return SimpleNamespace(**locals())
