"""Flavors and simulated hosts for the in-process cloud, as `up` would make them."""

import pytest

from cloudsite.core.fleet import members
from cloudsite.core.fleet.membership import Membership
from cloudsite.core.fleet.models import Role
from cloudsite.core.policy import SYSTEM
from compute import seed
from compute.actions.hosts import add_hosts
from compute.models import Flavor
from compute.store.hosts import NewHost


def add_host(name, cell="cell1", **sizes):
    """`add_host("small", "cell2", vcpus=1, memory_mb=1024)`. CPUs are overcommitted four times."""
    return add_hosts(SYSTEM, cell, [NewHost(name, **sizes)])[0]


def enter_worker(name="worker", databases=None):
    """Put a worker in the fleet, with no process behind it. A host is up only while its cell has one."""
    membership = Membership(name, Role.WORKER, databases)
    membership.enter()
    members.refresh()
    return membership


@pytest.fixture
def flavors(cloud):
    """By name. Their ids are "1" (m1.tiny) to "4" (m1.large)."""
    seed.seed_flavors()
    return {flavor.name: flavor for flavor in Flavor.objects.all()}


@pytest.fixture
def hosts(cloud):
    """By name: cell1-host1, cell1-host2, cell2-host1 and cell2-host2."""
    return {
        host.name: host
        for cell in ("cell1", "cell2")
        for host in add_hosts(SYSTEM, cell, [NewHost(f"{cell}-host{number}") for number in (1, 2)])
    }
