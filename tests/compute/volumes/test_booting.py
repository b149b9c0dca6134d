"""Boots that name volumes, and images of servers that boot from one."""

import json
from uuid import uuid4

from cloudsite.images.models import Image
from cloudsite.volumes import seed
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Backend, Volume, VolumeLimit, VolumeType
from cloudsite.volumes.store import simulator, snapshots
from compute.models import Flavor, InstanceMapping
from compute.store import simulated_faults as faults
from tests.compute.actions.looking import guest
from tests.compute.volumes.looking import attached, claimed_disk, volumes_of
from tests.console.visiting import Visitor
from tests.kit.compute import act, check_books, compute, delete, record, root_on_volume, show
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume
from tests.kit.waiting import race
from tests.volumes.calling import Cinder
from tests.volumes.looking import status


def device(source, id=None, **fields):
    return {"source_type": source, "destination_type": "volume", "uuid": id and str(id), **fields}


def from_volume(volume, **fields):
    return {
        "imageRef": None,
        "block_device_mapping_v2": [device("volume", volume.id, boot_index=0, **fields)],
    }


def test_a_server_boots_with_a_volume_from_each_kind_of_source(member, boot, image):
    existing = make_volume(member, 2)
    snapshot = snapshots.create(make_volume(member, 3), member.caller.user_id, force=False)
    run_operations()
    fast = VolumeType.objects.create(name="fast", extra_specs={"volume_backend_name": seed.seed("fast").name})
    devices = [
        device("volume", existing.id, boot_index=-1),
        device("image", image, boot_index="0", volume_size="1", delete_on_termination=True),
        device("snapshot", snapshot.id, delete_on_termination="True"),
        device("blank", volume_size=4, volume_type="fast", tag="scratch"),
    ]
    server = boot(member, imageRef="", block_device_mapping_v2=devices, flavorRef="2")
    shown, held = show(member, server), volumes_of(server)
    assert (shown["status"], shown["image"], claimed_disk(server), guest(server).image_id) == (
        "ACTIVE",
        "",
        0,
        "",
    )
    assert [(each.size, each.status) for each in held] == [(size, "in-use") for size in (1, 2, 3, 4)]
    assert (held[0].bootable, held[2].snapshot_id, held[3].type, held[3].backend.name) == (
        True,
        snapshot.id,
        fast,
        "fast",
    )
    check_books()
    delete(member, server)
    assert list(map(status, held)) == [None, "available", None, "available"]
    check_books()


def test_local_entries_and_the_legacy_form_are_taken_as_clients_send_them(member, boot, image):
    Flavor.objects.create(
        flavorid="s", name="s", vcpus=1, memory_mb=512, root_gb=1, ephemeral_gb=2, swap=1024
    )
    local = {"destination_type": "local", "delete_on_termination": True}
    devices = [
        device("image", image, boot_index=0) | local,
        device("blank", boot_index=-1, guest_format="swap", volume_size=1024) | local,
        device("blank", boot_index=-1, volume_size=2) | local,
        device("blank", volume_size=1),
    ]
    server = boot(member, flavorRef="s", block_device_mapping_v2=devices)
    assert (show(member, server)["image"]["id"], claimed_disk(server)) == (image, 4)
    assert volumes_of(server)[0].attachment.device == "/dev/vde"

    root = make_volume(member, image_id=image)
    legacy = [{"device_name": "vda", "volume_id": str(root.id), "delete_on_termination": "0"}]
    server = boot(member, version="2.1", flavorRef="s", imageRef=None, block_device_mapping=legacy)
    assert (volumes_of(server), claimed_disk(server)) == ([root], 3)
    check_books()


def test_a_mapping_that_cannot_be_honoured_is_refused_and_leaves_nothing(
    member, stranger, hosts, order, image
):
    theirs, blank = make_volume(stranger, image_id=image), make_volume(member)
    root, unknown = device("image", image, boot_index=0, volume_size=1), Volume(id=uuid4())

    def refusal(*devices, status=400, **fields):
        body = order(**{"imageRef": "", "block_device_mapping_v2": list(devices), **fields})
        return compute(member).post("/servers", body, status=status).text

    assert refusal(**from_volume(theirs)).replace(str(theirs.id), "") == refusal(
        **from_volume(unknown)
    ).replace(str(unknown.id), "")
    for words, devices in {
        "not bootable": [device("volume", blank.id, boot_index=0)],
        "boot_index 0 is not bootable": [device("blank", boot_index=0, volume_size=1)],
        "needs an imageRef": [device("volume", blank.id)],
        "only one device": [root, root],
        "twice": [root, device("volume", blank.id), device("volume", blank.id)],
        "does not extend": [root, device("volume", blank.id, volume_size=2)],
        "needs a volume_size": [root | {"volume_size": None}],
        "whole number": [root | {"volume_size": "big"}],
        "disk_bus": [root | {"disk_bus": "scsi"}],
        "device_type": [root | {"device_type": "cdrom"}],
        "guest_format": [root | {"guest_format": "ext4"}],
        "Volume type none": [root | {"volume_type": "none"}],
        "swap disk": [root, {"source_type": "blank", "guest_format": "swap", "volume_size": 1}],
        "at most 20": [root, *[device("blank", volume_size=1)] * 20],
    }.items():
        assert words in refusal(*devices)
    assert "one server only" in refusal(root, device("volume", blank.id), max_count=2)
    VolumeLimit.objects.create(project_id=member.project_id, resource="volumes", limit=2)
    assert "Quota exceeded for volumes" in refusal(root, min_count=2, status=403)
    Backend.objects.update(problem="It does not answer.")
    assert "back end does not answer" in refusal(root)
    assert (Volume.objects.count(), status(blank), InstanceMapping.objects.count()) == (2, "available", 0)


def test_a_boot_of_several_makes_as_many_as_the_volume_quota_allows(member, boot, image):
    VolumeLimit.objects.create(project_id=member.project_id, resource="volumes", limit=2)
    boot(member, max_count=3, **root_on_volume(image))
    assert InstanceMapping.objects.count() == Volume.objects.filter(status="in-use").count() == 2
    check_books()


def test_boots_in_two_cells_race_for_two_volumes_and_one_has_both(admin, hosts, order):
    devices = [device("volume", make_volume(admin).id) for _ in range(2)]
    bodies = [
        order(host=host, block_device_mapping_v2=devices[:: 1 if "host1" in host else -1]) for host in hosts
    ]
    answers = race(*[lambda b=body: compute(admin).post("/servers", b) for body in bodies])
    assert sorted(each.status_code for each in answers) == [202, 400, 400, 400]
    run_operations()
    assert InstanceMapping.objects.count() == 1
    check_books()


def test_a_failed_boot_gives_its_volumes_back(member, boot, hosts, image):
    for host in hosts.values():
        faults.inject(host, "spawn")
    root = make_volume(member, image_id=image)
    fields = from_volume(root, delete_on_termination=True)
    fields["block_device_mapping_v2"].append(device("blank", volume_size=1, delete_on_termination=True))
    assert record(boot(member, **fields)).status == "ERROR"
    assert list(Volume.objects.values_list("pk", "status")) == [(root.pk, "available")]
    check_books()


def test_a_boot_whose_volume_fails_names_the_cause(member, boot, storage, image):
    simulator.set_fault(storage, Fault.FULL)
    server = boot(member, **root_on_volume(image, delete_on_termination=True))
    assert "back end is full" in show(member, server)["fault"]["message"]
    assert not Volume.objects.exists()
    check_books()


def test_an_image_of_a_server_on_a_volume_boots_a_copy_of_all_its_volumes(member, boot, image):
    server = boot(member, **root_on_volume(image, 2))
    attached(member, server, tag="data")
    backup = {"name": "daily", "backup_type": "daily", "rotation": 1}
    assert "volume-backed" in act(member, server, "createBackup", backup, status=400).text
    made = Image.objects.get(pk=act(member, server, "createImage", {"name": "copy"}).json()["image_id"])
    assert (made.status, made.size, made.min_disk) == ("active", 0, 2)
    taken = [each["snapshot_id"] for each in json.loads(made.properties["block_device_mapping"])]

    local = [{"source_type": "image", "destination_type": "local", "uuid": str(made.id), "boot_index": 0}]
    copy = boot(member, imageRef=str(made.id), block_device_mapping_v2=local)
    assert [str(each.snapshot_id) for each in volumes_of(copy)] == taken and len(taken) == 2
    assert (show(member, copy)["image"], volumes_of(copy)[1].attachment.tag) == ("", "data")
    lean = boot(
        member, imageRef=str(made.id), block_device_mapping_v2=[{"device_name": "vdb", "no_device": True}]
    )
    assert len(volumes_of(lean)) == 1
    assert "has no data" in act(member, boot(member), "rebuild", {"imageRef": str(made.id)}, status=400).text
    check_books()


def test_an_image_that_stands_for_snapshots_makes_no_blank_volume(member, boot, order, image):
    server = boot(member, **root_on_volume(image))
    made = act(member, server, "createImage", {"name": "copy"}).json()["image_id"]
    assert "has no data" in Cinder(member).create(imageRef=made, status=400)
    refused = compute(member).post("/servers", order(**root_on_volume(made)), status=400)
    assert "has no data" in refused.text


def test_an_image_cannot_take_a_volume_of_whoever_boots_it(member, hosts, order, image):
    volume = make_volume(member)
    entry = {"source_type": "volume", "uuid": str(volume.id), "delete_on_termination": True}
    Image.objects.filter(pk=image).update(
        properties={"bdm_v2": "True", "block_device_mapping": json.dumps([entry])}
    )
    assert "names a volume" in compute(member).post("/servers", order(), status=400).text
    assert status(volume) == "available"


def test_the_console_shows_and_acts_on_a_server_with_no_image(member, boot, image):
    server, visitor = boot(member, **root_on_volume(image)), Visitor(member)
    assert "it boots from a volume" in visitor.whole(f"/servers/{server}")
    assert server in visitor.whole("/servers")
    visitor.do("stop-servers", server)
    run_operations()
    assert record(server).status == "SHUTOFF"
