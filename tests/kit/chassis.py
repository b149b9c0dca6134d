"""Hosts on OVN and on bridges that cost nothing to start: the simulator, treated as a real hypervisor.

There is no OVN behind them, so the test writes what the sync would: `register` and `set_ports`.
"""

import pytest

from cloudsite.core.policy import SYSTEM
from cloudsite.network.backend import OVN_NB, OVN_SB
from cloudsite.network.models import Change, Chassis, Port
from compute.actions.hosts import add_hosts
from compute.drivers import Backend
from compute.store.drivers import BACKENDS, SIMULATOR
from compute.store.hosts import NewHost


class StandIn(Backend):
    driver = BACKENDS[SIMULATOR].driver


def register(name, *physical_networks, hostname="", gateway=True):
    fields = {"hostname": hostname or name, "physical_networks": physical_networks, "is_gateway": gateway}
    Chassis.objects.update_or_create(name=name, defaults=fields)


def add_real_host(name, **sizes):
    return add_hosts(SYSTEM, "cell1", [NewHost(name, "stand-in", **sizes)])[0]


def add_ovn_host(name, *physical_networks):
    register(name, *physical_networks)
    return add_real_host(name)


def set_ports(server, status):
    Change.objects.all().delete()
    Port.objects.filter(device_id=server).update(status=status)


@pytest.fixture
def stand_ins(cloud, monkeypatch):
    monkeypatch.setitem(BACKENDS, "stand-in", StandIn())


@pytest.fixture
def absent_ovn(stand_ins, set_option, tmp_path):
    """OVN is turned on, and nothing listens."""
    for option in (OVN_NB, OVN_SB):
        set_option(option, f"unix:{tmp_path}/absent")
