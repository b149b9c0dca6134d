"""An undo removes the copy that its work made of a disk, unless the original's host has died meanwhile."""

import pytest

from compute.states import Power
from compute.store.drivers import driver_for
from tests.compute.actions.looking import bring_back, change_host, host_of, images_of, neighbour_of
from tests.crashes.playing import killed_before_it_records, pass_deadline
from tests.kit.compute import act, check_books, record
from tests.kit.operations import run_operations, run_until


@pytest.mark.parametrize("loss", ["its host is down", "it is gone from its host"])
def test_a_resize_that_runs_out_of_time_keeps_its_copy_while_the_original_is_lost(admin, member, boot, loss):
    server = boot(member)
    source, destination, uuid = host_of(server), neighbour_of(server), record(server).uuid
    act(member, server, "resize", {"flavorRef": "2"}, run=False)
    operation = run_until("start", server)
    killed_before_it_records(operation)
    if loss == "its host is down":
        change_host(admin, source, forced_down=True)
    else:
        driver_for(source).destroy(uuid)
    pass_deadline(operation)
    run_operations()
    bring_back(admin, destination)  # For its survey.
    assert (record(server).host, record(server).task) == (source.name, None)
    copy = driver_for(destination).observe(uuid)
    assert copy and copy.power == Power.SHUTDOWN

    if loss == "its host is down":
        bring_back(admin, source), bring_back(admin, destination)
        check_books()


def test_a_shelve_that_runs_out_of_time_keeps_its_image_if_the_host_is_down(admin, member, boot):
    server = boot(member)
    act(member, server, "shelve", run=False)
    operation = run_until("check_image", server)
    change_host(admin, host_of(server), forced_down=True)
    pass_deadline(operation)
    run_operations()
    assert (record(server).task, record(server).shelf_image_id) == (None, None)
    assert images_of(server) == [("web-shelved", "active")]
