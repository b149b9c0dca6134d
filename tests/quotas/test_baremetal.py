from datetime import timedelta
from functools import partial

from django.utils import timezone

from baremetal.actions import allocations
from baremetal.models import Allocation
from baremetal.workflows.allocate import AllocateBatch
from tests.baremetal.building import BATCHES, allocate, ask, change, ironic, make_node
from tests.kit.operations import run_step, unfinished
from tests.kit.waiting import race

WAITING = {"resource_class": "gold", "count": 2, "wait_seconds": 600}


def test_racing_batches_never_pass_their_quota(member, admin, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_QUOTA_BAREMETAL_BATCHES", "3")
    answers = race(*(partial(member.under("").post, BATCHES, WAITING) for _ in range(8)))
    assert sorted(answer.status_code for answer in answers) == [201] * 3 + [403] * 5
    admin.post(BATCHES, WAITING, status=201)


def test_allocations_count_with_those_that_batches_wait_for(member, limit):
    limit("baremetal", baremetal_allocations=3)
    batch = member.post(BATCHES, WAITING, status=201).json()
    member.post(BATCHES, WAITING, status=403)
    assert allocate(ironic(member))["state"] == "error"
    refusal = ironic(member).post("/allocations", {"resource_class": "gold"}, status=403)
    assert "baremetal_allocations" in refusal.text
    member.delete(f"{BATCHES}/{batch['uuid']}", status=204)
    ask(ironic(member))
    shown = member.get(f"/cloudsite/v1/quotas/baremetal/{member.project_id}").json()["usage"]
    assert shown["baremetal_allocations"] == {"limit": 3, "usage": 2}


def test_200_waiting_batches_cost_an_admins_allocation_no_queries_and_few_threads(
    cloud, member, admin, monkeypatch
):
    def queries_to_allocate():
        make_node()
        [operation] = unfinished(subject=ask(ironic(admin))["uuid"])
        with cloud.queries() as sent:
            run_step(operation)
        assert Allocation.objects.get(uuid=operation.subject).state == "active"
        return len(sent)

    def queue(numbers):
        for number in numbers:
            wanted = allocations.BatchRequest(**WAITING, traits=[f"CUSTOM_T{number}"])
            allocations.allocate_batch(member.caller, wanted)

    monkeypatch.setenv("CLOUDSITE_QUOTA_BAREMETAL_BATCHES", "-1")
    make_node(owner=member.project_id)
    queue(range(1))
    behind_one = queries_to_allocate()
    queue(range(1, 200))
    assert queries_to_allocate() == behind_one

    first, *_, last = waiting = unfinished(kind=AllocateBatch.kind)
    assert {operation.lane for operation in waiting} == {f"allocations of {member.project_id}"}
    began = timezone.now()
    run_step(first)
    run_step(last)
    assert first.run_at <= timezone.now() + timedelta(seconds=1)
    assert last.run_at >= began + timedelta(seconds=30)


def test_patches_cannot_grow_a_record_without_end(member):
    api, node = ironic(member), make_node(owner=member.project_id)
    change(api, f"/nodes/{node}", **{"extra/a": "x" * 600_000})
    change(api, f"/nodes/{node}", 400, **{"extra/b": "x" * 600_000})
    path = f"/allocations/{ask(api)['uuid']}"
    change(api, path, 400, **{"extra/a": "x" * 20_000})
    Allocation.objects.update(extra={"a": "x" * 20_000, "b": 1})
    change(api, path, **{"extra/b": None})
