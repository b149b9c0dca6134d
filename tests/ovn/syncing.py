"""Run the sync by hand, in the test's thread, and compare OVN with our database."""

import math
from contextlib import ExitStack, contextmanager

from cloudsite.network import backend
from cloudsite.network.drivers.ovn import translation
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.drivers.ovn.ovsdb import Remote
from cloudsite.network.drivers.ovn.planning import Plan
from cloudsite.network.models import Change
from cloudsite.network.store import ovn_resources, ovn_state
from cloudsite.network.workflows import link
from cloudsite.network.workflows.sync import SyncOvn
from tests.kit.operations import reconcile
from tests.kit.waiting import eventually


def one_round(*, upkeep=True):
    """With `upkeep` it looks for drift and at the chassis, however lately it did."""
    if link._current:
        link._current.compare_at = link._current.mirror_at = 0 if upkeep else math.inf
    reconcile(SyncOvn)


def sync(*, upkeep=True):
    """Run rounds until every change is in the northbound database. They also mend drift."""

    def drained():
        one_round(upkeep=upkeep)
        return not (ovn_state.state().northbound_error or Change.objects.filter(error="").exists())

    eventually(drained, "OVN to take every change")
    assert not list(Change.objects.values_list("kind", "error"))


@contextmanager
def another_worker():
    """Rounds in here have connections and copies of their own, as another process's would."""
    first, link._current = link._current, None
    try:
        yield
    finally:
        link.close()
        link._current = first


def differences(north=None):
    """The operations that a comparison of everything would send, by default from a new copy."""
    cloud_id = ovn_state.cloud_id()
    with ExitStack() as cleanup:
        if north is None:
            north = Northbound(Remote(backend.OVN_NB.value, 60), cloud_id, lambda: None)
            cleanup.callback(north.disconnect)
            eventually(lambda: north.is_loaded, "a copy of the northbound database")
        with north.reading():
            wanted = {owner: [] for owner in north.by_owner}
        for resource in ovn_resources.read(ovn_resources.everything(cloud_id), cloud_id):
            wanted[resource.owner] = translation.rows_of(resource, cloud_id)
        return Plan(north, wanted, may_delete=True).operations


def settle():
    """Apply the changes, and then compare the rows that this wrote."""
    sync()
    one_round()
