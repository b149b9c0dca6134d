from uuid import uuid4

from cloudsite.core.operations.models import after
from cloudsite.core.policy import SYSTEM
from cloudsite.network import service as network
from compute.actions import aggregates
from compute.actions.hosts import remove_host, set_status
from compute.drivers import machine
from compute.drivers.simulator import Effect, Simulator
from compute.models import CellRecord, Host, HostMapping
from compute.store import eligibility, host_networks, host_storage
from compute.store import simulated_faults as faults
from compute.store.hosts import publish_status
from compute.store.servers import update_server
from compute.store.simulated_faults import EVERY_CALL
from compute.workflows.hosts import CheckHosts, InspectHosts, SyncHostRecords, WatchChassis
from compute.workflows.restoring import RefreshRestoreData
from compute.workflows.storage import WatchStorage
from placement import service as placement
from tests.compute.crash_scenarios import treat_as_real
from tests.kit.chassis import add_real_host, register
from tests.kit.compute import delete, record
from tests.kit.crashes import OutOfTime, scenario
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations, start_round
from tests.kit.volumes import add_backend


def new_host():
    return add_host(uuid4().hex)


def mapping_of(host):
    return HostMapping.objects.get(uuid=host.uuid)


def remove(*hosts):
    for host in hosts:
        remove_host(SYSTEM, mapping_of(host))


def provider(host):
    return placement.cloud().provider(str(host.uuid))


def change(host, **fields):
    Host.objects.using(host.cell).filter(pk=host.pk).update(**fields)


def is_down(host):
    """By its cell's word, and by Placement's."""
    host.refresh_from_db()
    return host.is_down, eligibility.DOWN in provider(host).traits


def check_hosts():
    """A host's row and its provider are in two databases. If a check dies between them, a mend goes on."""
    start_round(CheckHosts, "cell1")
    start_round(SyncHostRecords, "cell1")


@scenario("compute.check_hosts", "compute.mend_hosts")
def hosts_fall_silent():
    silent, stumbling = new_host(), new_host()
    for host in (silent, stumbling):
        faults.inject(host, EVERY_CALL, Effect.UNREACHABLE)
    check_hosts()
    yield lambda: (faults.clear(stumbling), check_hosts())
    assert [is_down(silent), is_down(stumbling)] == [(True, True), (False, False)]
    faults.clear(silent)
    remove(silent, stumbling)


@scenario("compute.check_hosts", "compute.mend_hosts", "compute.survey", "compute.inspect_host")
def a_real_host_returns(monkeypatch):
    host = new_host()
    treat_as_real(host, monkeypatch)
    change(host, unreachable_since=after(-60), warnings=["From before its reboot."])
    publish_status(host.cell, str(host.uuid))
    check_hosts()
    yield
    assert is_down(host) == (False, False)
    assert host.warnings == []
    remove(host)


@scenario("compute.mend_hosts")
def mend_half_made_hosts():
    unprovided, unpublished, unmapped = new_host(), new_host(), new_host()
    placement.delete_provider(str(unprovided.uuid))
    change(unpublished, disabled=True)
    placement.delete_provider(str(unmapped.uuid))
    HostMapping.objects.filter(pk=unmapped.pk).delete()
    start_round(SyncHostRecords, "cell1")
    yield lambda: set_status(SYSTEM, mapping_of(unprovided), disabled=True)
    assert provider(unprovided).stock["VCPU"].total == 128
    assert [eligibility.DISABLED in provider(host).traits for host in (unprovided, unpublished)] == [True] * 2
    assert provider(unmapped) is None
    assert set(Host.objects.using("cell1")) == {unprovided, unpublished}
    remove(unprovided, unpublished)


@scenario("compute.mend_hosts")
def stamp_a_zone_that_is_renamed_meanwhile(admin, boot):
    server, rack = boot(admin, host="cell1-host1"), str(aggregates.create(SYSTEM, "rack", "east").pk)
    aggregates.add_host(SYSTEM, rack, "cell1-host1")
    update_server(record(server), availability_zone="nova")  # As if its cell had been down.
    start_round(SyncHostRecords, "cell1")
    yield lambda: aggregates.update(SYSTEM, rack, {"availability_zone": "west"})
    assert record(server).availability_zone == "west"
    aggregates.remove_host(SYSTEM, rack, "cell1-host1")
    aggregates.delete(SYSTEM, rack)


@scenario("compute.inspect_hosts", "compute.inspect_host")
def inspect_real_hosts(monkeypatch):
    mended, broken = new_host(), new_host()
    for host in (mended, broken):
        treat_as_real(host, monkeypatch)
    change(mended, warnings=["Something was wrong."])
    faults.inject(broken, "describe")
    start_round(InspectHosts, "cell1")
    yield
    mended.refresh_from_db(), broken.refresh_from_db()
    assert (mended.warnings, broken.warnings) == ([], ["The host failed to describe (a simulated fault)."])
    remove(mended, broken)


@scenario("compute.watch_chassis", "compute.inspect_host")
def join_a_host_whose_chassis_has_registered(absent_ovn):
    host = add_real_host(uuid4().hex)
    register(host.name)
    start_round(WatchChassis, "cell1")
    try:
        yield
    except OutOfTime:
        reconcile(WatchChassis, "cell1")  # The next round makes up for it.
        run_operations()
    host.refresh_from_db()
    assert (host.chassis, host.warnings) == (host.name, [])
    assert provider(host).traits == {host_networks.OVN, *machine.TRAITS}
    remove(host)
    assert not network.is_ovn_host(host.name)


@scenario("compute.keep_copies")
def copy_the_ports_of_an_older_releases_server(member, boot):
    server = boot(member)
    copies = record(server).port_copies
    update_server(record(server), port_copies=None)
    HostMapping.objects.update(description=None)
    start_round(RefreshRestoreData, cell := record(server).cell)
    yield
    assert record(server).port_copies == copies != []
    assert HostMapping.objects.get(name=record(server).host).description["vcpus"] == 128
    assert CellRecord.objects.using(cell).count() == 3
    delete(member, server)


@scenario("compute.watch_storage", "compute.check_storage")
def find_that_a_host_reaches_a_back_end(stand_ins, share, monkeypatch):
    monkeypatch.setattr(Simulator, "check_storage", lambda *_: None)
    host, backend = add_real_host(uuid4().hex), add_backend(uuid4().hex, share)
    start_round(WatchStorage, "cell1")
    try:
        yield
    except OutOfTime:
        reconcile(WatchStorage, "cell1")  # The next round makes up for it.
        run_operations()
    assert host_storage.reaches(host, backend)
    remove(host)
    backend.delete()
