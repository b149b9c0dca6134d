"""What only Ceph or only a directory must get right: leftovers, strangers, long chains, keys and modes."""

import errno
import json
import os
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from uuid import uuid4

import psutil
import pytest

from cloudsite.images import service as images
from cloudsite.volumes.drivers import ceph as driver
from cloudsite.volumes.drivers import programs
from cloudsite.volumes.drivers.ceph_client import Client, ignoring
from cloudsite.volumes.drivers.errors import BackendDown, BackendFull, StorageError
from cloudsite.volumes.drivers.protocol import GIB
from tests.kit.waiting import eventually
from tests.volumes.engines import MIB, qemu_io

VOLUME, CLONE = (f"volume-{uuid4()}" for _ in range(2))


@contextmanager
def held_open(engine, name):
    """By a client that lets go at the end of the block."""
    command = ["qemu-io", "-f", "raw", engine.locate(name)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        eventually(lambda: json.loads(engine.rbd("status", "--format=json", name))["watchers"], "its watch")
        yield


def is_at_the_osd(process):
    """It has connected to more than the monitor."""
    return process.name() == "rbd" and len({each.raddr for each in process.net_connections()}) > 1


def test_an_open_image_waits_in_the_trash(on_ceph):
    on_ceph.driver.create(VOLUME, MIB)
    with held_open(on_ceph, VOLUME):
        on_ceph.driver.delete(VOLUME)
        on_ceph.driver.tidy()
        assert on_ceph.rbd("ls") == "" and len(on_ceph.contents()) == 1
    on_ceph.driver.tidy()
    assert on_ceph.contents() == []


def test_ceph_is_tidied_only_of_what_dead_workers_left(on_ceph):
    rbd, old = on_ceph.rbd, "cloudsite-part-1-{}-" + CLONE
    fresh, dead, slow = on_ceph.driver.temporary_name(CLONE), old.format("aa"), old.format("bb")
    for name in (fresh, dead, slow, VOLUME, CLONE, "theirs"):
        rbd("create", "--size=1M", name)
    for snapshot in (fresh, dead, "backup"):
        rbd("snap", "create", f"{VOLUME}@{snapshot}")
    rbd("trash", "move", CLONE)  # As an operator would, to keep it.

    with held_open(on_ceph, slow):
        on_ceph.driver.tidy()

    assert on_ceph.contents() == sorted([fresh, slow, VOLUME, CLONE, "theirs"])
    assert [each["name"] for each in json.loads(rbd("snap", "ls", "--format=json", VOLUME))] == [
        fresh,
        "backup",
    ]
    assert on_ceph.driver.disks().keys() == {VOLUME, "theirs"}
    rbd("snap", "purge", VOLUME)
    rbd("trash", "purge")


def test_the_loser_of_two_renames_to_one_name_is_told(on_ceph):
    def rename(source):
        with ignoring(errno.EEXIST):
            Client(on_ceph.access).rename(source, VOLUME)
            return True
        return False

    for name in "ab":
        on_ceph.driver.create(name, MIB)
    with ThreadPoolExecutor() as threads:
        with on_ceph.cluster.frozen("osd"):  # So that both go on at one moment.
            outcomes = threads.map(rename, "ab")
            eventually(lambda: len(list(filter(is_at_the_osd, psutil.Process().children()))) == 2)
        assert sorted(outcomes) == [False, True]


@pytest.mark.long
def test_a_delete_that_a_full_pool_has_no_trash_for_is_no_success(on_ceph):
    on_ceph.driver.create(VOLUME, MIB)
    on_ceph.driver.clone(VOLUME, CLONE, MIB)
    on_ceph.cluster.run("rados", f"--pool={on_ceph.access.pool}", "rm", "rbd_trash")
    with on_ceph.full(), pytest.raises(BackendFull):
        on_ceph.driver.delete(VOLUME)
    assert VOLUME in on_ceph.driver.disks()


def test_a_create_that_was_cut_short_is_made_again(on_ceph):
    on_ceph.driver.create(VOLUME, MIB)
    header = "rbd_header." + json.loads(on_ceph.rbd("info", "--format=json", VOLUME))["id"]
    on_ceph.cluster.run("rados", f"--pool={on_ceph.access.pool}", "rm", header)
    assert on_ceph.driver.disks() == {}
    on_ceph.driver.create(VOLUME, MIB)
    assert on_ceph.driver.disks() == {VOLUME: MIB}


@pytest.mark.long
def test_a_chain_of_clones_is_kept_short(on_ceph, monkeypatch):
    monkeypatch.setattr(driver, "MAX_DEPTH", 2)
    names = [f"volume-{uuid4()}" for _ in range(4)]
    on_ceph.driver.create(names[0], MIB)
    on_ceph.write(names[0], 5)
    for source, name in pairwise(names):
        on_ceph.driver.clone(source, name, MIB)
        on_ceph.driver.delete(source)
    assert on_ceph.contents() == sorted(names[2:])
    on_ceph.check(names[3], {0: 5})


def test_monitors_without_an_osd_are_no_sign_of_life(on_ceph):
    with on_ceph.cluster.frozen("osd"), pytest.MonkeyPatch.context() as patch:
        patch.setenv(programs.TIMEOUT.variable, "1")
        with pytest.raises(BackendDown):
            on_ceph.driver.capacity()


def test_the_key_is_in_no_argument_or_variable_and_our_variables_are_not_cephs(
    on_ceph, monkeypatch, tmp_path
):
    calls, start = [], subprocess.Popen
    with monkeypatch.context() as patch:
        patch.setenv("CEPH_ARGS", "--id=nobody")
        patch.setattr(
            subprocess, "Popen", lambda *words, **how: calls.append((words, how)) or start(*words, **how)
        )
        on_ceph.driver.create(VOLUME, MIB)
        on_ceph.driver.export(VOLUME, tmp_path / "out", "raw", images.check_size)
        on_ceph.driver.capacity()
    assert {words[0][0] for words, _ in calls} == {"rbd", "qemu-img", "ceph"}
    assert on_ceph.access.key not in repr(calls) and "CEPH_ARGS" not in repr(calls)


def test_a_missing_program_is_named_with_its_package(on_ceph, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        with pytest.raises(BackendDown) as failure:
            on_ceph.driver.capacity()
    assert failure.value.detail == "The program rbd is missing. Install ceph-common."


def test_a_directory_is_tidied_only_of_what_dead_workers_left(in_directory):
    fresh, dead = (in_directory.driver.temporary_name("a") for _ in range(2))
    for name in (fresh, dead, VOLUME, ".theirs"):
        (in_directory.path / name).touch()
        if name != fresh:
            os.utime(in_directory.path / name, (1, 1))
    in_directory.driver.tidy()
    assert in_directory.contents() == sorted([fresh, VOLUME, ".theirs"])


def test_files_are_sparse_and_any_qemu_may_write_them_whatever_our_umask(in_directory):
    before = os.umask(0o077)
    try:
        in_directory.driver.create(VOLUME, GIB)
        qemu_io(in_directory.locate(VOLUME), f"write -P 0 0 {8 * MIB}", f"write -P 1 {GIB // 2} {MIB}")
        in_directory.driver.clone(VOLUME, CLONE, GIB)
    finally:
        os.umask(before)
    found = (in_directory.path / CLONE).stat()
    assert (stat.S_IMODE(found.st_mode), found.st_blocks * 512) == (0o666, MIB)


def test_a_copy_runs_in_flat_memory(in_directory, monkeypatch):
    in_directory.driver.create(VOLUME, GIB)
    qemu_io(in_directory.locate(VOLUME), *(f"write -P 1 {at * 32}M 32M" for at in range(4)))
    start = subprocess.Popen
    limited = ["prlimit", f"--data={32 * MIB}"]
    monkeypatch.setattr(subprocess, "Popen", lambda words, **how: start([*limited, *words], **how))
    in_directory.driver.clone(VOLUME, CLONE, GIB)
    monkeypatch.undo()
    in_directory.check(CLONE, {127 * MIB: 1})


def test_an_import_that_fails_leaves_nothing(in_directory, tmp_path):
    (tmp_path / "image").write_bytes(b"not qcow2")
    with pytest.raises(StorageError):
        in_directory.driver.import_image(VOLUME, tmp_path / "image", "qcow2", MIB)
    assert in_directory.contents() == []
