"""Run the sync by hand, in the test's thread, and compare OVN with our database."""

from cloudsite.network import backend
from cloudsite.network.drivers.ovn import translation
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.drivers.ovn.ovsdb import Remote
from cloudsite.network.drivers.ovn.planning import Plan
from cloudsite.network.models import Change
from cloudsite.network.store import ovn_resources, ovn_state
from cloudsite.network.workflows.sync import SyncOvn
from tests.kit.operations import reconcile
from tests.kit.waiting import eventually


def one_round():
    reconcile(SyncOvn)


def sync():
    """Run rounds until every change is in the northbound database. With none waiting, one mends drift."""

    def drained():
        one_round()
        return not (ovn_state.state().northbound_error or Change.objects.filter(error="").exists())

    eventually(drained, "OVN to take every change")
    assert not list(Change.objects.values_list("kind", "error"))


def differences():
    """The operations that a comparison of everything would send, from a new copy. It sends none."""
    cloud_id = ovn_state.cloud_id()
    north = Northbound(Remote(backend.OVN_NB.value, 60), cloud_id, lambda: None)
    try:
        eventually(lambda: north.is_loaded, "a copy of the northbound database")
        wanted = {owner: [] for owner in list(north.by_owner)}
        for resource in ovn_resources.read(ovn_resources.everything(cloud_id), cloud_id):
            wanted[resource.owner] = translation.rows_of(resource, cloud_id)
        return Plan(north, wanted, may_delete=True).operations
    finally:
        north.disconnect()
