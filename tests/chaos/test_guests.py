"""The chaos run's check for a guest that runs twice, or a volume with two writers, can fail."""

from uuid import uuid4

import pytest

from compute.models import SimulatedFault, SimulatedGuest
from compute.states import Power
from compute.store.simulated_faults import NO_POWER
from tests.chaos import guests
from tests.kit.servers import sql

CELLS = ("cell1", "cell2")
SERVER, VOLUME = uuid4(), uuid4()


@pytest.fixture
def overlaps(cloud):
    def replay():
        changes = [row for cell in CELLS for row in sql(cloud.urls[cell], guests.CHANGES)]
        return [sentence.partition(", at ")[0] for sentence in guests.overlaps(changes)]

    for cell in CELLS:
        sql(cloud.urls[cell], guests.JOURNAL)
    yield replay
    for cell in CELLS:
        sql(cloud.urls[cell], "DROP FUNCTION chaos_note CASCADE; DROP TABLE chaos_journal")


def plant(host, server=SERVER, power=Power.RUNNING, cell="cell1", **fields):
    return SimulatedGuest.objects.using(cell).create(host=host, uuid=server, power=power, size={}, **fields)


def disk(read_only=False):
    return {str(uuid4()): {"id": str(VOLUME), "read_only": read_only}}


@pytest.mark.parametrize("power", [Power.RUNNING, Power.PAUSED])
def test_a_second_guest_is_found_though_it_is_gone_again(overlaps, power):
    plant("host1", power=power)
    plant("host2").delete()
    assert overlaps() == [f"Server {SERVER} ran twice, on host1 and host2"]


def test_a_second_writer_is_found_in_another_cell(overlaps):
    first = plant("host1", volumes=disk())
    plant("host2", uuid4(), volumes=disk(read_only=True))
    plant("host3", other := uuid4(), cell="cell2", volumes=disk())
    first.delete()
    assert overlaps() == [f"Volume {VOLUME} had two writers, servers {SERVER} and {other} on host1 and host3"]


def test_a_host_that_is_cut_off_still_runs_its_guests_and_one_with_no_power_does_not(overlaps):
    plant("host1")
    SimulatedFault.objects.using("cell1").create(host="host1", call=NO_POWER)
    plant("host2")
    assert overlaps() == []
    SimulatedFault.objects.using("cell1").create(host="host2", call="*")
    plant("host3")
    assert overlaps() == [f"Server {SERVER} ran twice, on host2 and host3"]


def test_the_two_ends_of_a_live_migration_are_one_guest(overlaps):
    plant("host1", volumes=disk())
    SimulatedGuest.objects.using("cell1").update(host="host2")
    SimulatedGuest.objects.using("cell1").update(power=Power.PAUSED, post_copy=True)
    plant("host3", volumes=disk(), post_copy=True)
    assert overlaps() == []
