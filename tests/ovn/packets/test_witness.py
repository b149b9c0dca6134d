"""Whether OVN still hears from a host, which is asked before the host is fenced."""

import pytest

from cloudsite.network import backend, service
from cloudsite.network.models import OvnHost
from tests.kit.waiting import eventually

pytestmark = pytest.mark.packets


def test_only_a_chassis_that_misses_a_mark_which_was_passed_on_is_silent(ovn_lab, set_option):
    alive, dead = ovn_lab.chassis
    central = ovn_lab.central
    OvnHost.objects.create(host="alive", chassis=alive.name)
    OvnHost.objects.create(host="dead", chassis=dead.name)
    dead.power_off()

    central.northd.freeze()
    mark = service.mark_ovn()
    assert [service.hears_from(host, mark) for host in ("alive", "dead")] == [None, None]

    central.northd.thaw()
    eventually(lambda: service.hears_from("alive", mark), "the chassis to answer")
    assert service.hears_from("dead", mark) is False

    set_option(backend.OVN_TIMEOUT, 0.3)
    with central.south.outage("stopped"):
        assert service.hears_from("dead", mark) is None
