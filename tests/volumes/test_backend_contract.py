"""What `drivers.protocol.Driver` promises, on Ceph, in a directory and in the simulator."""

import subprocess
from itertools import permutations
from uuid import uuid4

import pytest

from cloudsite.core.errors import TooLarge
from cloudsite.images import service as images
from cloudsite.volumes.drivers import programs, simulator
from cloudsite.volumes.drivers.errors import BackendDown, BackendFull, NoSuchDisk
from cloudsite.volumes.drivers.protocol import GIB
from tests.kit.waiting import eventually, race
from tests.volumes.engines import BLOCK, MIB, Simulated, describe, qemu_io

REAL = ["on_ceph", "in_directory"]
SMALL = 16 * MIB
VOLUME, SNAPSHOT, CLONE, CACHED = (f"{kind}-{uuid4()}" for kind in ("volume", "snapshot", "volume", "image"))

only_real = pytest.mark.parametrize("engine", REAL, indirect=True)


@pytest.fixture
def simulated(storage, monkeypatch):
    monkeypatch.setattr(simulator, "HANG_SECONDS", 0.1)
    return Simulated(storage)


@pytest.fixture(params=[*REAL, "simulated"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def image(tmp_path):
    """A qcow2 file of 8 MiB, whose second MiB is filled with 7."""
    file = tmp_path / "an image, with: odd=signs"
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", file, "8M"], check=True)
    qemu_io(file, f"write -P 7 {MIB} {MIB}", disk_format="qcow2")
    return file


def test_a_new_disk_is_blank_and_can_be_deleted_twice(engine):
    engine.driver.create(VOLUME, GIB)
    assert engine.driver.disks() == {VOLUME: GIB}
    engine.check(VOLUME, {0: 0, GIB - BLOCK: 0})
    room = engine.driver.capacity()
    assert 0 < room.free <= room.total

    engine.driver.delete(VOLUME)
    engine.driver.delete(VOLUME)
    assert engine.contents() == []


def test_no_call_overwrites_or_shrinks_a_disk_that_has_the_name(engine, image):
    driver = engine.driver
    driver.create(VOLUME, SMALL)
    engine.write(VOLUME, 1, MIB)
    driver.create(CLONE, SMALL)

    driver.create(VOLUME, 2 * SMALL)
    driver.import_image(VOLUME, image, "qcow2", 3 * SMALL)
    driver.clone(CLONE, VOLUME, 4 * SMALL)
    driver.clone("gone", VOLUME, SMALL)
    driver.rename(CLONE, VOLUME)
    driver.rename("gone", VOLUME)
    driver.grow(VOLUME, SMALL)

    assert driver.disks() == {VOLUME: 4 * SMALL, CLONE: SMALL}
    assert engine.contents() == sorted([VOLUME, CLONE])
    engine.check(VOLUME, {MIB: 1})


def test_a_disk_keeps_its_bytes_when_it_is_renamed_and_grown(engine):
    engine.driver.create(CLONE, SMALL)
    engine.write(CLONE, 1, SMALL - BLOCK)
    engine.driver.rename(CLONE, VOLUME)
    engine.driver.grow(VOLUME, GIB)
    assert engine.driver.disks() == {VOLUME: GIB}
    engine.check(VOLUME, {SMALL - BLOCK: 1, GIB - BLOCK: 0})


def test_a_missing_disk_is_named_as_such(engine, tmp_path):
    driver = engine.driver
    for call in (
        lambda: driver.clone(VOLUME, CLONE, SMALL),
        lambda: driver.clone(CACHED, CLONE, SMALL),
        lambda: driver.rename(VOLUME, CLONE),
        lambda: driver.grow(VOLUME, SMALL),
        lambda: driver.export(VOLUME, tmp_path / "out", "raw", images.check_size),
    ):
        with pytest.raises(NoSuchDisk):
            call()
    assert engine.contents() == []


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_a_volume_its_snapshot_and_a_clone_are_deleted_in_any_order(engine, order):
    names = [VOLUME, SNAPSHOT, CLONE]
    engine.driver.create(VOLUME, SMALL)
    engine.write(VOLUME, 1)
    engine.driver.clone(VOLUME, SNAPSHOT, SMALL)
    engine.driver.clone(SNAPSHOT, CLONE, SMALL)
    engine.write(VOLUME, 2)
    engine.write(CLONE, 3, 8 * MIB)
    alive = {VOLUME: {0: 2, 8 * MIB: 0}, SNAPSHOT: {0: 1, 8 * MIB: 0}, CLONE: {0: 1, 8 * MIB: 3}}

    for index in order:
        engine.driver.delete(names[index])
        del alive[names[index]]
        assert engine.driver.disks().keys() == alive.keys()
        for name, blocks in alive.items():
            engine.check(name, blocks)
    assert engine.contents() == []


def test_one_gibibyte_is_cloned_as_two(engine):
    engine.driver.create(VOLUME, GIB)
    engine.write(VOLUME, 1, GIB - BLOCK)
    engine.driver.clone(VOLUME, CLONE, 2 * GIB)
    assert engine.driver.disks() == {VOLUME: GIB, CLONE: 2 * GIB}
    engine.check(CLONE, {0: 0, GIB - BLOCK: 1, 2 * GIB - BLOCK: 0})


def test_workers_that_import_and_clone_one_image_at_once_all_get_it(engine, image):
    def fill(name):
        engine.driver.import_image(CACHED, image, "qcow2", 8 * MIB)
        engine.driver.clone(CACHED, name, SMALL)

    race(lambda: fill(VOLUME), lambda: fill(CLONE), lambda: fill(CLONE))

    assert engine.contents() == sorted([CACHED, VOLUME, CLONE])
    engine.driver.delete(CACHED)
    assert engine.driver.disks() == {VOLUME: SMALL, CLONE: SMALL}
    for name in (VOLUME, CLONE):
        engine.check(name, {0: 0, MIB: 7})
        engine.driver.delete(name)
    assert engine.contents() == []


def test_workers_clone_one_volume_at_once(engine):
    engine.driver.create(VOLUME, SMALL)
    engine.write(VOLUME, 1)
    race(*(lambda name=name: engine.driver.clone(VOLUME, name, SMALL) for name in (CLONE, SNAPSHOT)))
    for name in (CLONE, SNAPSHOT):
        engine.check(name, {0: 1})


def test_an_export_has_the_format_that_was_asked_for(engine, image, tmp_path):
    engine.driver.import_image(VOLUME, image, "qcow2", SMALL)
    for disk_format in ("raw", "qcow2"):
        engine.driver.export(VOLUME, file := tmp_path / disk_format, disk_format, images.check_size)
        assert describe(file)["format"] == disk_format
        if not isinstance(engine, Simulated):
            qemu_io(
                file, f"read -P 7 {MIB} {MIB}", f"read -P 0 {2 * MIB} {14 * MIB}", disk_format=disk_format
            )


def test_an_export_stops_when_its_size_is_refused(engine, tmp_path, monkeypatch):
    def refuse(size):
        raise TooLarge(f"{size} bytes")

    engine.driver.create(VOLUME, SMALL)
    monkeypatch.setattr(programs, "_POLL_SECONDS", 0.0001)
    with pytest.raises(TooLarge):
        engine.driver.export(VOLUME, tmp_path / "out", "qcow2", refuse)


@only_real
def test_a_qcow2_header_in_a_raw_disk_is_only_bytes(engine, tmp_path):
    other, header = tmp_path / "other", tmp_path / "header"
    other.write_bytes(b"\x09" * MIB)
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", "-b", other, "-F", "raw", header], check=True)
    written = header.read_bytes()
    assert len(written) % 512, "It also stands for a raw image that ends within a sector."

    engine.driver.import_image(VOLUME, header, "raw", len(written))
    engine.driver.clone(VOLUME, CLONE, SMALL)
    engine.driver.export(CLONE, raw := tmp_path / "raw", "raw", images.check_size)
    engine.driver.export(CLONE, qcow2 := tmp_path / "qcow2", "qcow2", images.check_size)

    assert raw.read_bytes() == written.ljust(SMALL, b"\0")
    assert "backing-filename" not in describe(qcow2)
    subprocess.run(["qemu-img", "compare", "-q", "-f", "raw", "-F", "qcow2", raw, qcow2], check=True)


@pytest.mark.parametrize(
    "engine", [pytest.param("on_ceph", marks=pytest.mark.long), "in_directory", "simulated"], indirect=True
)
def test_a_full_back_end_refuses_new_data_and_still_deletes(engine, image):
    engine.driver.import_image(VOLUME, image, "qcow2", SMALL)
    engine.driver.clone(VOLUME, SNAPSHOT, SMALL)
    with engine.full():
        eventually(lambda: engine.driver.capacity().free == 0, "it to be seen as full")
        with pytest.raises(BackendFull):
            engine.driver.import_image(CLONE, image, "qcow2", SMALL)
        with pytest.raises(BackendFull):
            engine.driver.clone(VOLUME, CLONE, SMALL)
        engine.driver.delete(VOLUME)
        assert engine.driver.disks().keys() == {SNAPSHOT}
    engine.check(SNAPSHOT, {MIB: 7})
    engine.driver.delete(SNAPSHOT)
    assert engine.contents() == []


@pytest.mark.parametrize("fault", ["down", "hung"])
def test_a_back_end_that_is_away_fails_every_call_and_proves_nothing(
    engine, fault, image, tmp_path, monkeypatch
):
    engine.driver.create(VOLUME, SMALL)
    engine.write(VOLUME, 1)

    def fails(call, *arguments):
        with pytest.raises(BackendDown):
            getattr(engine.driver, call)(*arguments)

    calls = [
        ("capacity",),
        ("disks",),
        ("create", CLONE, SMALL),
        ("import_image", CLONE, image, "qcow2", SMALL),
        ("clone", VOLUME, CLONE, SMALL),
        ("rename", VOLUME, CLONE),
        ("grow", VOLUME, GIB),
        ("export", VOLUME, tmp_path / "out", "raw", images.check_size),
        ("delete", VOLUME),
        ("tidy",),
    ]
    with getattr(engine, fault)(), monkeypatch.context() as patch:
        patch.setenv(programs.TIMEOUT.variable, "0.25")
        race(*(lambda call=call: fails(*call) for call in calls))

    assert engine.driver.disks() == {VOLUME: SMALL}
    engine.check(VOLUME, {0: 1})
