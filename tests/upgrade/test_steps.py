"""Expand, check, finalize and contract on the in-process cloud. test_three_releases.py has real releases."""

import json
import threading

import pytest
from django.db import connections

from cloudsite.core.db import CONTROL, cells, schema, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.models import Cell, CloudRelease, Process
from tests.kit.hosts import enter_worker
from tests.kit.operations import run_operations
from tests.kit.waiting import eventually, race
from tests.upgrade.old_rows import recordless_consumers

PREVIOUS = RELEASE - 1


def check(manage):
    ended = manage("upgrade", "check", "--json")
    step = json.loads(ended.output)["next"]
    return ended.status, step["command"], " ".join(step["blockers"])


def at_the_previous_release(**changes):
    reached = dict.fromkeys(("expanded", "finalized", "converted"), PREVIOUS)
    CloudRelease.objects.update(**reached | changes)
    Cell.objects.update(expanded_to=PREVIOUS)
    cells.refresh()


def test_a_new_cloud_is_ready(manage):
    assert check(manage) == (0, None, "")
    assert manage("upgrade", "contract").status == 0


def test_status_leads_through_an_upgrade_step_by_step(manage):
    old = enter_worker("old")
    Process.objects.update(release=PREVIOUS)
    recordless_consumers(1)
    at_the_previous_release()
    assert check(manage) == (1, "upgrade expand", "")
    assert "cell1 is not expanded" in manage("upgrade", "finalize").output
    assert manage("online_data_migrations").status == 2

    assert manage("upgrade", "expand").status == 0
    assert manage("upgrade", "status").row("old") == ["old", "worker", str(PREVIOUS)]
    assert check(manage) == (1, None, "")
    assert f"old still runs release {PREVIOUS}" in manage("upgrade", "finalize").output

    old.leave()
    assert check(manage) == (1, "upgrade finalize", "")
    assert manage("upgrade", "finalize").status == 0
    assert check(manage) == (1, "online_data_migrations", "")
    run_operations()
    assert check(manage) == (0, None, "")


def test_data_is_certified_only_once_the_old_release_cannot_come_back(manage):
    CloudRelease.objects.update(finalized=PREVIOUS, converted=PREVIOUS)
    assert manage("online_data_migrations").status == 0
    assert CloudRelease.objects.get().converted == PREVIOUS
    manage("upgrade", "finalize")
    assert CloudRelease.objects.get().converted == RELEASE


def test_older_code_does_not_touch_a_newer_cloud(manage):
    CloudRelease.objects.update(expanded=RELEASE + 1)
    for step in ("expand", "finalize"):
        ended = manage("upgrade", step)
        assert ended.status == 1 and f"release {RELEASE + 1}'s" in ended.output


@pytest.mark.parametrize("how", ["stopped", "frozen"])
def test_a_cell_that_is_down_during_the_expand_stays_out_of_service(fragile_cloud, manage, how):
    at_the_previous_release()
    with fragile_cloud.outage("cell2", how):
        ended = manage("upgrade", "expand")
        assert ended.status == 1 and "cell2: not expanded" in ended.output
        assert check(manage)[:2] == (2, "upgrade expand")
    assert [cell.expanded_to for cell in cells.every()] == [RELEASE, RELEASE, PREVIOUS]
    assert "cell2 is not expanded" in manage("upgrade", "finalize").output
    assert [manage("upgrade", step).status for step in ("expand", "finalize")] == [0, 0]


def test_an_unreachable_cell_blocks_a_contract_even_when_nothing_is_due(fragile_cloud, manage):
    with fragile_cloud.outage("cell2", "stopped"):
        ended = manage("upgrade", "contract")
        assert ended.status == 1 and "cell2 is down" in ended.output
        assert check(manage)[0] == 2


def test_a_schema_change_gives_way_to_traffic_and_tries_again(cloud, set_option):
    set_option(schema.LOCK_WAIT, 0.02)
    attempts, holding = [], threading.Event()

    def long_transaction():
        with transaction(CONTROL):
            Cell.objects.count()
            holding.set()
            eventually(lambda: len(attempts) > 2 and read)

    def alter():
        attempts.append(True)
        with connections[CONTROL].cursor() as cursor:
            cursor.execute(f"ALTER TABLE {Cell._meta.db_table} ALTER name SET NOT NULL")

    def traffic():
        eventually(lambda: attempts)
        read.append(Cell.objects.count())

    read = []
    race(long_transaction, traffic, lambda: holding.wait() and schema.with_lock_retries(CONTROL, alter))
    assert read == [3]


def test_a_schema_change_that_never_gets_its_lock_says_so(cloud, set_option):
    set_option(schema.KEEP_TRYING, 0.1)

    def alter():
        with connections[CONTROL].cursor() as cursor:
            cursor.execute(f"ALTER TABLE {Cell._meta.db_table} ALTER name SET NOT NULL")

    with transaction(CONTROL):
        Cell.objects.count()
        with pytest.raises(Conflict, match="long transaction"):
            race(lambda: schema.with_lock_retries(CONTROL, alter))


@pytest.mark.parametrize(
    ("cloud_is", "reason"),
    [
        ({"finalized": PREVIOUS - 1}, "is not final"),
        ({"converted": PREVIOUS - 1}, "data is not migrated"),
        ({"expanded": PREVIOUS - 1}, "skipping none"),
    ],
)
def test_an_upgrade_cannot_begin_before_the_last_has_ended(manage, cloud_is, reason):
    at_the_previous_release(**cloud_is)
    assert reason in manage("upgrade", "expand").output
    assert check(manage)[0] == 2 and CloudRelease.objects.get().expanded < RELEASE
