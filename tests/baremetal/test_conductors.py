"""Races and faults, with real Celery workers."""

import socket
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import psycopg2
import pytest

from baremetal.models import Allocation, Batch, Node
from baremetal.queries.allocations import conductors_of
from baremetal.workflows.allocate import TAKE_OVER, Allocate
from cloudsite.core.db import CONTROL
from cloudsite.core.models import Operation
from cloudsite.core.operations.execution import Execution, after, due
from tests.baremetal.building import (
    BATCHES,
    ask,
    begin,
    check_nodes_and_allocations_agree,
    ironic,
    make_node,
    show,
)
from tests.kit.operations import run_operations, unfinished
from tests.kit.waiting import eventually, race

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("either_back_end")]


def conductor(workers, name, **options):
    return workers.start(name, "--cells=control", **options)


@contextmanager
def blocked(cloud, table, mode="SHARE"):
    """Stop whoever writes this table (or, with ACCESS EXCLUSIVE, reads it). Yields a wait for that."""
    with closing(psycopg2.connect(cloud.urls[CONTROL])) as connection, connection.cursor() as cursor:

        def someone_waits():
            cursor.execute("SELECT 1 FROM pg_locks WHERE relation = %s::regclass AND NOT granted", [table])
            return cursor.fetchone()

        cursor.execute(f"LOCK TABLE {table} IN {mode} MODE")
        yield partial(eventually, someone_waits, f"a worker to reach {table}")


def settled():
    eventually(lambda: not unfinished(), "all work to end")
    check_nodes_and_allocations_agree()


def test_no_race_hands_a_node_out_twice_or_leaves_one_reserved(workers, admin, api):
    conductor(workers, "one"), conductor(workers, "two")
    assert [each["hostname"] for each in api.get("/conductors").json()["conductors"]] == ["one", "two"]
    for _ in range(20):
        make_node()

    race(*[lambda: [ask(ironic(admin)) for _ in range(10)]] * 10)
    settled()
    assert Counter(Allocation.objects.values_list("state", flat=True)) == {"active": 20, "error": 80}
    assert Node.objects.exclude(instance_uuid=None).count() == 20

    for uuid in Allocation.objects.filter(state="active").values_list("uuid", flat=True):
        api.delete(f"/allocations/{uuid}", status=204)

    def delete_while_allocating():
        client = ironic(admin)
        for _ in range(8):
            client.delete(f"/allocations/{ask(client)['uuid']}", status=204)

    race(*[delete_while_allocating] * 6)
    settled()
    assert not Node.objects.exclude(instance_uuid=None).exists()

    race(*[lambda: admin.under("").post(BATCHES, {"resource_class": "gold", "count": 3}, status=201)] * 8)
    settled()
    assert sorted(batch.allocations.count() for batch in Batch.objects.all()) == [0, 0, 3, 3, 3, 3, 3, 3]
    assert not Operation.objects.using(CONTROL).exclude(attempts=0).exists()


def test_a_killed_conductors_allocations_and_locks_are_taken_over(workers, cloud, api):
    doomed = conductor(workers, "one", allocation_takeover_seconds=1, lease_seconds=1)
    free = make_node()
    journeys = [
        ("enroll", "manage", "manageable"),
        ("manageable", "inspect", "manageable"),
        ("manageable", "provide", "available"),
        ("available", "active", "active"),
        ("active", "deleted", "available"),
    ]
    nodes = [make_node(state=start, resource_class="other") for start, _, _ in journeys]
    doomed.freeze()
    for node, (_, verb, _) in zip(nodes, journeys, strict=True):
        begin(api, node, verb)
    allocation = Allocation.objects.get(uuid=ask(api)["uuid"])
    with blocked(cloud, "baremetal_node") as until_someone_waits:
        doomed.thaw()
        until_someone_waits()
        eventually(lambda: conductors_of([allocation]) == {str(allocation.uuid): "one"})
        eventually(lambda: all(show(api, node)["reservation"] == "one" for node in nodes))
        doomed.kill()

    conductor(workers, "two")
    settled()
    assert show(api, free)["allocation_uuid"] == str(allocation.uuid)
    ends = [(shown["provision_state"], shown["reservation"]) for shown in (show(api, node) for node in nodes)]
    assert ends == [(end, None) for _, _, end in journeys]


def test_a_conductor_that_wakes_after_a_take_over_changes_nothing(workers, cloud, api):
    for _ in range(2):
        make_node()
    allocation = Allocation.objects.get(uuid=ask(api)["uuid"])
    # It stops having read the allocation as `allocating`, and before it looks for a node.
    with blocked(cloud, "baremetal_batch", "ACCESS EXCLUSIVE") as until_someone_waits:
        frozen = conductor(workers, "one", allocation_takeover_seconds=1)
        until_someone_waits()
        frozen.freeze()
    conductor(workers, "two")
    settled()

    def everything():
        return [list(model.objects.order_by("pk").values()) for model in (Node, Allocation)]

    before = everything()
    frozen.thaw()
    frozen.stop()
    assert everything() == before
    assert Node.objects.get(allocation_uuid=allocation.uuid)


def test_a_replaced_conductor_cannot_commit_even_before_its_successor_has(api):
    make_node()
    ask(api)
    replaced = Execution(*unfinished(), "one")
    assert replaced.take()
    Operation.objects.using(CONTROL).update(lease_until=after(-1))
    assert Execution(*unfinished(), "two").take()
    replaced.advance()
    assert (Allocation.objects.get().state, Node.objects.get().instance_uuid) == ("allocating", None)
    run_operations()
    assert Allocation.objects.get().state == "active"


def test_a_starved_conductor_does_not_take_over_its_own_work(workers, cloud, api):
    for _ in range(2):
        make_node()
    allocation = ask(api)
    mine = Operation.objects.using(CONTROL).filter(subject=allocation["uuid"])
    with blocked(cloud, "baremetal_allocation") as until_someone_waits:
        starved = conductor(workers, "one", allocation_takeover_seconds=0.5)
        until_someone_waits()
        epoch = mine.get().epoch
        starved.freeze()
        eventually(mine.filter(lease_until__lt=after(0)).exists, "its lease to lapse")
        starved.thaw()
        eventually(mine.filter(lease_until__gt=after(0)).exists, "its lease to be renewed")
        assert mine.get().epoch == epoch
    settled()
    assert Node.objects.exclude(instance_uuid=None).count() == 1


def test_with_take_over_off_an_allocation_waits_for_its_own_conductor(api, set_option):
    set_option(TAKE_OVER, 0)
    ask(api)
    assert Execution(*unfinished(), "one").take()
    Operation.objects.using(CONTROL).update(lease_until=after(-3600))
    assert [due(name).using(CONTROL).filter(kind=Allocate.kind).exists() for name in ("one", "two")] == [
        True,
        False,
    ]


def test_hung_bmcs_do_not_hold_up_an_allocation(workers, api):
    with ExitStack() as stack:
        for _ in range(12):
            silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            info = {"redfish_address": f"http://127.0.0.1:{silent.getsockname()[1]}"}
            begin(api, make_node(driver="redfish", driver_info=info, state="enroll"), "manage")
        make_node()
        ask(api)
        conductor(workers, "one", bmc_timeout_seconds=3600)
        eventually(Allocation.objects.filter(state="active").exists, "the allocation")
        assert Node.objects.filter(provision_state="verifying").count() == 12
