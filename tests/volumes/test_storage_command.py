"""`manage.py storage`, and the hosts' traits. The hosts are stand-ins: tests/libvirt has real ones."""

import json
import os
from pathlib import Path

import pytest
from django.core.management import call_command

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.core.operations.models import Operation
from cloudsite.volumes import service
from cloudsite.volumes.drivers import programs
from cloudsite.volumes.models import Backend, HostCheck, Volume, VolumeType
from cloudsite.volumes.store import backends, volumes
from cloudsite.volumes.workflows.backends import StartSweeps
from compute import scheduler
from compute.drivers import DriverError, HostUnreachable
from compute.drivers.simulator import Simulator
from compute.models import Host
from compute.workflows.hosts import INSPECTION_INTERVAL
from compute.workflows.storage import WatchStorage
from placement.service import Request
from tests.kit.chassis import add_real_host
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations
from tests.kit.volumes import add_backend, make_volume
from tests.kit.waiting import eventually
from tests.volumes.looking import causes, remove, status, take_snapshot


def run(*arguments):
    return call_command("storage", *map(str, arguments))


def listed():
    return {each["name"]: each for each in json.loads(run("list", "--json"))}


def watch():
    reconcile(WatchStorage, "cell1")
    run_operations()


def choose(*names):
    request = scheduler.reaching(Request.of({"VCPU": 1}), Backend.objects.filter(name__in=names))
    decision = scheduler.choose(request)
    return decision.choices[0].host.name if decision.choices else decision.refusal


@pytest.fixture
def trouble(stand_ins, monkeypatch):
    """By a stand-in host's name, the error of its checks. The others look for the probe disk."""
    errors = {}

    def check_storage(self, access, probe):
        if error := errors.get(self._host.name):
            raise error
        assert Path(access.path, probe).exists()

    monkeypatch.setattr(Simulator, "check_storage", check_storage)
    return errors


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share"


def test_a_directory_is_added_used_and_removed(member, trouble, folder):
    add_real_host("node1"), add_real_host("node2")
    trouble["node2"] = DriverError("It lacks the mount.")

    said = run("add", "nfs", f"--directory={folder}/")

    assert "These hosts reach it: node1.\nWarning: node2: It lacks the mount." in said
    assert "No worker is running" in said and os.listdir(folder) == [".cloudsite"]
    volume = make_volume(member, 2, volume_type="nfs")
    assert (folder / volume.disk).stat().st_size == 2 * service.GIB
    shown = listed()["nfs"]
    assert (shown["state"], shown["volumes"], shown["volume_gb"], shown["hosts"]) == ("up", 1, 2, ["node1"])
    with pytest.raises(Conflict, match=r"nfs works(.|\n)*node2: It lacks the mount"):
        run("check")
    with pytest.raises(Conflict, match=r"still has volumes \(1\)"):
        run("remove", "nfs")

    run("set", "nfs", "--disable")
    refused = make_volume(member)
    run("set", "nfs", "--enable")
    second = make_volume(member)
    assert (refused.status, second.status) == ("error", "available")

    remove(volume, refused, second)
    assert run("remove", "nfs") == "Back end nfs is removed."
    assert (listed(), os.listdir(folder), VolumeType.objects.filter(name="nfs").count()) == ({}, [], 0)


def test_a_directory_that_no_host_can_use_is_not_added(trouble, folder):
    add_real_host("node1")
    trouble["node1"] = DriverError("It lacks the mount.")
    with pytest.raises(Conflict, match=r"no host can use it.\n  node1: It lacks the mount"):
        run("add", "nfs", f"--directory={folder}")
    assert (listed(), os.listdir(folder)) == ({}, [])


def test_bad_input_is_refused_with_its_cause(storage, share, folder):
    add_backend("nfs", share)
    for error, cause, *arguments in [
        (BadRequest, "Give one kind", "add", "a"),
        (BadRequest, "Give one kind", "add", "a", f"--directory={folder}", "--pool=p"),
        (BadRequest, "needs --monitors and --keyring", "add", "a", "--pool=p"),
        (
            BadRequest,
            "Cannot read the keyring",
            "add",
            "a",
            "--pool=p",
            "--monitors=m",
            f"--keyring={folder}",
        ),
        (BadRequest, "absolute path", "add", "a", "--directory=server:/export"),
        (BadRequest, "name has up to 63", "add", "a b", f"--directory={folder}"),
        (BadRequest, "zone's name", "add", "a", "--zone=", f"--directory={folder}"),
        (Conflict, "no such directory", "add", "a", f"--directory={folder}/absent"),
        (Conflict, "already a back end named nfs", "add", "nfs", f"--directory={folder}"),
        (Conflict, "nfs is in that place", "add", "a", f"--directory={share.path}/."),
        (Conflict, "may not be mounted", "set", "nfs", f"--directory={folder}"),
        (BadRequest, "no such setting", "set", "nfs", "--monitors=m"),
        (BadRequest, "Only a simulated one", "set", "nfs", "--fault=down"),
        (BadRequest, "Say what to change", "set", "nfs"),
        (NotFound, "There are: nfs, simulator", "remove", "other"),
    ]:
        with pytest.raises(error, match=cause):
            run(*arguments)
    assert (list(listed()), os.listdir(folder)) == (["nfs", "simulator"], [])
    assert listed()["nfs"]["settings"] == {"path": share.path}


def test_nothing_is_added_until_the_upgrade_is_final(cloud, folder):
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    with pytest.raises(Conflict, match="finalised"):
        run("add", "nfs", f"--directory={folder}")


@pytest.mark.long
def test_ceph_is_added_and_takes_only_a_key_that_works(member, image, on_ceph, tmp_path, set_option):
    ceph, access, keyring = on_ceph.cluster, on_ceph.access, tmp_path / "keyring"
    keyring.write_bytes(ceph.run("ceph", "auth", "get", f"client.{access.user}"))
    where = (f"--monitors=[v2:{ceph.monitor}/0]", f"--keyring={keyring}")
    with pytest.raises(Conflict, match="no pool named absent"):
        run("add", "fast", *where, "--pool=absent")
    assert "no real host yet" in run("add", "fast", *where, f"--pool={access.pool}")
    assert on_ceph.contents() == []

    keyring.write_bytes(ceph.run("ceph-authtool", "--gen-print-key"))
    set_option(programs.TIMEOUT, 4)
    with pytest.raises(Conflict, match=r"not changed.*refused the key of client"):
        run("set", "fast", f"--keyring={keyring}")
    set_option(programs.TIMEOUT, "")
    assert backends.access_of(Backend.objects.get()) == access

    rights = ("mon", "profile rbd", "osd", f"profile rbd pool={access.pool}")
    keyring.write_bytes(ceph.run("ceph", "auth", "get-or-create", "client.second", *rights))
    run("set", "fast", f"--keyring={keyring}", "--user=second")
    assert (new := backends.access_of(Backend.objects.get())).user == "second"
    kept = str([Backend.objects.values().get(), list(Operation.objects.using(CONTROL).values()), listed()])
    assert access.key not in kept and new.key not in kept

    remove(make_volume(member, image_id=image))
    assert on_ceph.contents() == [f"image-{image}"]
    run("remove", "fast")
    assert on_ceph.contents() == []


def test_the_volumes_of_a_lost_back_end_can_still_be_deleted(member, in_directory):
    add_backend("nfs", in_directory.access)
    volume, doomed = make_volume(member), make_volume(member)
    snapshot = take_snapshot(volume)
    with in_directory.down():
        volumes.delete(doomed)
        unborn = volumes.create(service.resolve(member.caller, service.Order(size=1)))
        assert "until its volumes (3) are deleted" in run("remove", "nfs", "--lost")
        run_operations()
        assert [status(each) for each in (volume, snapshot, unborn, doomed)] == ["error"] * 3 + [None]
        assert "data is lost" in causes(volume)[0]
        assert [each["state"] for each in listed().values()] == ["lost"]
        remove(volume, unborn)
        reconcile(StartSweeps)
    assert (listed(), len(in_directory.contents())) == ({}, 3)


def test_a_simulated_back_end_acts_a_fault(cloud):
    run("add", "toy", "--simulated")
    run("set", "toy", "--fault=down")
    with pytest.raises(Conflict, match="told to act down"):
        run("check", "toy")
    assert "Warning: toy: It has been told" in run("list")
    run("set", "toy", "--fault=none")
    assert "toy works" in run("check")


def test_servers_go_only_to_hosts_that_reach_their_back_ends(storage, share, trouble, set_option):
    real, nfs = add_real_host("node1"), add_backend("nfs", share)
    # It has no traits yet, as after an upgrade.
    assert "only a simulated host" in choose("simulator") and "reaches the storage" in choose("nfs")
    with pytest.raises(Conflict, match="storage check"):
        scheduler.require_reach(real, nfs)

    watch()
    assert "only a simulated host" in choose("simulator")
    simulated = add_host("toy")
    assert (choose("nfs"), choose("simulator")) == ("node1", "toy")
    assert "No valid host" in choose("nfs", "simulator")
    scheduler.require_reach(real, nfs), scheduler.require_reach(simulated, storage)
    for host, backend in ((real, storage), (simulated, nfs)):
        with pytest.raises(Conflict, match="another type"):
            scheduler.require_reach(host, backend)

    trouble["node1"] = DriverError("It lacks the mount.")
    watch()
    assert choose("nfs") == "node1", "No check is due."
    Host.objects.using("cell1").update(recovered_at=HostCheck.objects.get(backend=nfs).checked_at)
    watch()
    assert "reaches the storage" in choose("nfs")
    set_option(INSPECTION_INTERVAL, 0)
    trouble.clear()
    watch()
    assert choose("nfs") == "node1"

    call_command("host", "remove", "node1")
    assert not HostCheck.objects.exists()


def test_a_silent_host_or_a_back_end_that_is_away_costs_no_host_its_trait(in_directory, trouble, set_option):
    add_real_host("node1"), add_backend("nfs", in_directory.access)
    set_option(INSPECTION_INTERVAL, 0)
    watch()
    trouble["node1"] = HostUnreachable()
    watch()
    trouble["node1"] = DriverError("It could not open a file there.")
    with in_directory.down():
        watch()
    assert (choose("nfs"), in_directory.contents()) == ("node1", [])


def test_beside_a_real_host_the_simulator_takes_only_volumes_that_ask_for_it(member, share, stand_ins):
    run("add", "toy", "--simulated")
    add_real_host("node1")
    watch()
    assert "only simulated storage" in causes(make_volume(member))[0]
    add_backend("nfs", share)
    assert [make_volume(member, volume_type=each).backend.name for each in (None, "toy")] == ["nfs", "toy"]


@pytest.mark.live
def test_a_worker_checks_a_new_back_end_and_a_hung_one_delays_only_its_own(
    member, storage, in_directory, workers
):
    workers.start("one", storage_check_interval=3600, storage_timeout_seconds=3600)
    assert "No worker" not in run("add", "nfs", f"--directory={in_directory.path}")

    def order(volume_type):
        return volumes.create(service.resolve(member.caller, service.Order(size=1, volume_type=volume_type)))

    with in_directory.hung():
        stuck = [order("nfs") for _ in range(9)]
        running = Operation.objects.using(CONTROL).filter(kind=volumes.CREATE, owner__isnull=False)
        eventually(running.exists, "a worker to call the hung back end")
        other = order(None)
        eventually(lambda: status(other) == "available", "the other back end's volume")
        assert other.backend == storage and {status(each) for each in stuck} == {"creating"}
    eventually(lambda: not Volume.objects.exclude(status="available").exists(), "the delayed volumes")
