import sys

import pytest

from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.volumes.models import SimulatedDisk, VolumeLimit
from compute.actions import attaching
from tests.compute.volumes.looking import ask, attached, left_to_workers, volumes_of, writers
from tests.kit.compute import act, attach, delete, detach, record, root_on_volume
from tests.kit.crashes import scenario
from tests.kit.volumes import make_volume
from tests.volumes.looking import status


def lift_volume_quota(person):
    VolumeLimit.objects.get_or_create(project_id=person.project_id, resource="volumes", limit=-1)


@scenario("compute.attach_volume", "compute.detach_volume", "compute.unreserve_volume")
def attach_and_detach_in_a_queue(member, boot, storage):
    server = boot(member)
    old, new, abandoned = attached(member, server), make_volume(member), make_volume(member)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(attaching, "changing", lambda *_: sys.exit())
        attach(member, server, abandoned)
    operations.wake(CONTROL, kind="compute.unreserve_volume")
    with left_to_workers():
        attach(member, server, new), detach(member, server, old)
    yield
    assert [status(old), status(new), status(abandoned)] == ["available", "in-use", "available"]


@scenario("compute.attach_volume", "compute.delete")
def delete_in_mid_attach_of_a_volume(member, boot, storage):
    server, volume = boot(member), make_volume(member)
    with left_to_workers():
        attach(member, server, volume)
    yield lambda: delete(member, server, run=False)
    assert status(volume) == "available"


@scenario("compute.detach_volume", "compute.delete")
def delete_in_mid_detach_of_a_volume(member, boot, storage):
    volume = attached(member, server := boot(member))
    with left_to_workers():
        detach(member, server, volume)
    yield lambda: delete(member, server, run=False)
    assert status(volume) == "available"


@scenario("compute.spawn", "compute.delete")
def delete_in_mid_boot_from_a_volume(member, boot, storage, image):
    server = boot(member, run=False, **root_on_volume(image, delete_on_termination=True))
    (root,) = volumes_of(server)
    yield lambda: delete(member, server, run=False)
    assert status(root) is None


@scenario("compute.spawn", "compute.rebuild")
def boot_from_a_volume_and_give_one_a_new_image(member, boot, storage, images):
    lift_volume_quota(member)
    rebuilt = boot(member, **root_on_volume(images[0]))
    act(member, rebuilt, "rebuild", {"imageRef": images[1]}, run=False)
    new = boot(member, run=False, **root_on_volume(images[0]))
    yield
    for server, image in ((new, images[0]), (rebuilt, images[1])):
        (root,) = volumes_of(server)
        assert (root.status, root.image_metadata["image_id"]) == ("in-use", image)
        assert writers(server, root) == [record(server).host]


@scenario(
    "compute.grow_volume", "compute.grow_guest_volume", "compute.copy_volume", "compute.copy_guest_volume"
)
def grow_and_copy_attached_volumes(member, boot, storage):
    lift_volume_quota(member)
    growing, running, stopped = servers = [boot(member) for _ in range(3)]
    held = {server: attached(member, server) for server in servers}
    act(member, stopped, "os-stop")
    asked = [ask("compute.grow_volume", growing, held[growing])]
    asked += [
        ask("compute.copy_volume", each, held[each], target=f"copy-{each}") for each in (running, stopped)
    ]
    try:
        yield
    finally:  # Whoever asks for a copy takes its target away.
        copies, _ = SimulatedDisk.objects.filter(name__startswith="copy-").delete()
    assert copies == 2
    for operation in asked:
        operation.refresh_from_db()
        assert operation.state == "done"
    for server in servers:
        assert record(server).actions.filter(name__in=("extend_volume", "copy_volume")).count() == 1
