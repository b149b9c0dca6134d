import pytest

from cloudsite.images import service as image_service
from cloudsite.images.models import Image
from compute.models import RequestSpec
from compute.store import simulated_faults as faults
from placement import service as placement
from tests.compute.actions.looking import (
    bring_back,
    change_host,
    guest,
    host_of,
    migration_statuses,
    neighbour_of,
    silence,
)
from tests.compute.actions.test_editing import ADDED_IN, ALWAYS
from tests.kit.compute import act, check_books, compute, record, show
from tests.kit.operations import run_operations


def test_a_rebuild_replaces_the_guest_and_keeps_its_host_and_addresses(member, boot, images):
    server = boot(member, user_data="aGk=", description="Kept")
    before = show(member, server)
    changes = {"imageRef": images[1], "name": "db", "metadata": {"a": "1"}, "user_data": None}
    answer = act(member, server, "rebuild", changes).json()["server"]
    assert (answer["status"], answer["image"]["id"], answer["user_data"]) == ("REBUILD", images[1], None)
    after = show(member, server)
    assert (after["status"], after["name"], after["metadata"]) == ("ACTIVE", "db", {"a": "1"})
    assert all(after[key] == before[key] for key in ("hostId", "addresses", "description"))
    assert guest(server).image_id == RequestSpec.objects.get(pk=server).image_id == images[1]
    check_books()


def test_a_rebuild_answers_in_each_versions_shape_and_leaves_a_stopped_server_so(member, admin, boot, image):
    server = boot(member)
    act(member, server, "os-stop")
    added = ADDED_IN | {1: "adminPass", 54: "key_name", 57: "user_data"}
    for minor in (1, 53, 54, 56, 57, 74, 75, 96):
        body = act(admin, server, "rebuild", {"imageRef": image}, version=f"2.{minor}").json()["server"]
        whole = (
            show(admin, server, f"2.{minor}").keys() - {"OS-EXT-SRV-ATTR:user_data"} if minor >= 75 else set()
        )
        assert body.keys() == ALWAYS | whole | {name for since, name in added.items() if minor >= since}
    assert record(server).status == "SHUTOFF"


def test_a_refused_rebuild_changes_nothing(member, boot, images):
    server = boot(member)
    before = show(member, server)
    Image.objects.filter(pk=images[1]).update(properties={"trait:CUSTOM_GPU": "required"})
    assert "CUSTOM_GPU" in act(member, server, "rebuild", {"imageRef": images[1]}, status=400).text
    for bad in ({"key_name": "none"}, {"preserve_ephemeral": True}, {"trusted_image_certificates": ["a"]}):
        assert (
            next(iter(bad)) in act(member, server, "rebuild", {"imageRef": images[0], **bad}, status=400).text
        )
    assert show(member, server) == before


def test_a_rebuild_spares_the_disks_if_its_image_is_deleted_first(member, boot, images):
    server = boot(member)
    act(member, server, "rebuild", {"imageRef": images[1]}, run=False)
    image_service.discard(images[1])
    run_operations()
    assert (record(server).status, guest(server).image_id) == ("ERROR", images[0])


def test_a_failed_rebuild_keeps_the_claim_and_can_be_tried_again(member, boot, image):
    server = boot(member)
    faults.inject(host_of(server), "spawn")
    act(member, server, "rebuild", {"imageRef": image})
    assert record(server).status == "ERROR"
    check_books()
    faults.clear(host_of(server))
    act(member, server, "rebuild", {"imageRef": image})
    assert record(server).status == "ACTIVE"


def test_evacuating_a_dead_host_then_deleting_its_service_orphans_nothing(member, admin, boot):
    server = boot(member)
    dead, other = host_of(server), neighbour_of(server)
    faults.inject(dead, faults.EVERY_CALL, faults.Effect.UNREACHABLE)
    change_host(admin, dead, forced_down=True)
    compute(admin).delete(f"/os-services/{dead.service_uuid}", status=409)
    act(admin, server, "evacuate", {}, status=200)
    assert (record(server).host, record(server).status) == (other.name, "SHUTOFF")
    assert migration_statuses(server) == ["done"]

    compute(admin).delete(f"/os-services/{dead.service_uuid}", status=204)
    assert placement.cloud().provider(str(dead.uuid)) is None
    assert list(placement.holding(server).allocations) == [str(other.uuid)]


def test_a_host_that_returns_loses_its_evacuated_guest(member, admin, boot):
    server = boot(member)
    dead = host_of(server)
    change_host(admin, dead, forced_down=True)
    answer = act(admin, server, "evacuate", {"onSharedStorage": False}, version="2.1", status=200)
    assert answer.json().keys() == {"adminPass"}
    assert record(server).status == "ACTIVE"
    bring_back(admin, dead)
    check_books()


def test_an_evacuation_needs_a_dead_source_and_another_host_of_the_cell(member, admin, boot):
    server = boot(member)
    source = host_of(server)
    assert "still in use" in act(admin, server, "evacuate", {}, status=400).text
    change_host(admin, source, forced_down=True)
    elsewhere = "cell2-host1" if source.cell == "cell1" else "cell1-host1"
    for host, status in ((source.name, 400), (elsewhere, 400), ("nowhere", 404)):
        act(admin, server, "evacuate", {"host": host}, status=status)
    assert migration_statuses(server) == []


@pytest.mark.parametrize(
    ("action", "arguments", "ending"), [("os-stop", None, "SHUTOFF"), ("reboot", {"type": "HARD"}, "ACTIVE")]
)
def test_an_evacuation_takes_over_from_an_action_that_waits_for_the_dead_host(
    member, admin, boot, action, arguments, ending
):
    server = boot(member)
    dead, other = host_of(server), neighbour_of(server)
    act(member, server, action, arguments, run=False)
    silence(dead)
    act(admin, server, "evacuate", {}, version="2.94", status=200)
    assert (record(server).host, record(server).status, record(server).task) == (other.name, ending, None)


def test_a_server_that_was_resized_in_place_is_recovered_from_its_dead_host(member, admin, boot, flavors):
    server = boot(member)
    dead, other = host_of(server), neighbour_of(server)
    change_host(admin, other, status="disabled")
    act(member, server, "resize", {"flavorRef": flavors["m1.small"].flavorid})
    change_host(admin, other, status="enabled")
    change_host(admin, dead, forced_down=True)
    act(member, server, "revertResize", status=409)
    act(member, server, "confirmResize", status=204)
    act(admin, server, "evacuate", {}, status=200)
    assert (record(server).host, record(server).size.name) == (other.name, "m1.small")
    bring_back(admin, dead)
    check_books()


def test_a_failed_evacuation_leaves_the_server_on_its_source(member, admin, boot):
    server = boot(member)
    source = host_of(server)
    change_host(admin, source, forced_down=True)
    faults.inject(neighbour_of(server), "spawn")
    act(admin, server, "evacuate", {}, status=200)
    assert (record(server).host, migration_statuses(server)) == (source.name, ["error"])
    check_books()
