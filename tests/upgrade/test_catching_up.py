"""A stopped cloud that has skipped an upgrade, or left one unfinished. The rehearsal has real releases."""

from dataclasses import astuple
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from cloudsite.backup import actions as backups
from cloudsite.core.db import cells, schema
from cloudsite.core.fleet import members
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.models import Cell, CloudRelease, Process
from cloudsite.local.management.commands import prepare_local_cloud
from cloudsite.network.data_migrations import PortBindings
from cloudsite.network.store import bindings
from migrations_plan import retirements
from migrations_plan.retirements import Retirement
from migrations_plan.store import cloud_state
from migrations_plan.store.backfills import CHUNK
from tests.kit.hosts import enter_worker
from tests.upgrade.old_rows import marked, port_of_release_1, unmarked_server

CAUGHT_UP = (RELEASE, RELEASE - 1, RELEASE - 1)
OFFLINE = ("upgrade", "expand", "--offline")


def left_at(expanded, finalized, converted):
    CloudRelease.objects.update(expanded=expanded, finalized=finalized, converted=converted)
    Cell.objects.update(expanded_to=expanded)
    cells.refresh()


def reached():
    return astuple(cloud_state.progress())


def hosts_of(ports):
    return [binding.host for binding in bindings.of(ports).values()]


@pytest.mark.parametrize("steps", [(1, 1, 1), (2, 1, 1), (2, 2, 1)])
def test_ports_are_converted_before_any_process_can_start(manage, set_option, steps):
    set_option(CHUNK, 2)
    hosts = ["one", "two", "", "four", "five"]
    ports = [port_of_release_1(host) for host in hosts]
    left_at(*steps)
    refused = manage("upgrade", "expand")
    assert refused.status == 1 and "--offline" in refused.output and reached() == steps
    assert manage(*OFFLINE).status == 0
    assert (reached(), hosts_of(ports)) == (CAUGHT_UP, hosts)
    assert [manage("upgrade", step).status for step in ("finalize", "check")] == [0, 0]


def test_it_is_refused_while_any_process_runs(manage):
    enter_worker("old")
    left_at(1, 1, 1)
    ended = manage(*OFFLINE)
    assert ended.status == 1 and "old is running" in ended.output and reached() == (1, 1, 1)


def test_it_is_refused_if_a_process_starts_while_the_schemas_change(manage, monkeypatch):
    enter_worker("old")
    Process.objects.update(heartbeat_at=Now() - timedelta(days=1))
    left_at(1, 1, 1)
    monkeypatch.setattr(schema, "migrate", lambda alias: Process.objects.update(heartbeat_at=Now()) and [])
    assert "old is running" in manage(*OFFLINE).output and reached() == (1, 1, 1)


def test_up_waits_until_a_killed_process_counts_as_down(manage):
    enter_worker("killed")
    left_at(1, 1, 1)
    Process.objects.update(heartbeat_at=Now() - timedelta(seconds=members.DOWN_AFTER.value - 0.5))
    prepare_local_cloud._wait_for_killed_processes()
    assert manage(*OFFLINE).status == 0


def test_a_port_that_cannot_be_converted_is_named_and_keeps_this_release_out(manage, monkeypatch):
    port = port_of_release_1("one")
    left_at(1, 1, 1)
    with monkeypatch.context() as patch:
        patch.setattr(PortBindings, "convert", lambda self, keys: 1 / 0)
        ended = manage(*OFFLINE)
    assert ended.status == 1 and str(port.id) in ended.output and reached() == (1, RELEASE - 1, 1)
    assert manage(*OFFLINE).status == 0
    assert (reached(), hosts_of([port])) == (CAUGHT_UP, ["one"])


def test_a_down_cell_does_not_keep_the_rest_from_opening(fragile_cloud, manage):
    port, server = port_of_release_1("one"), unmarked_server("cell2")
    left_at(1, 1, 1)
    with fragile_cloud.outage("cell2", "stopped"):
        assert "cell2: not expanded" in manage(*OFFLINE).output
    assert (reached(), hosts_of([port]), marked(server)) == (CAUGHT_UP, ["one"], None)
    assert [manage(*step).status for step in (["upgrade", "expand"], ["online_data_migrations"])] == [0, 0]
    assert marked(server) is False


def test_a_retirement_that_names_no_data_migration_has_them_all_run(manage, monkeypatch):
    monkeypatch.setattr(retirements, "RETIRED", [Retirement(2, "notes_note", ("text",))])
    server = unmarked_server()
    left_at(1, 1, 1)
    assert (manage(*OFFLINE).status, marked(server)) == (0, False)


def test_offline_does_not_touch_a_newer_cloud(manage):
    CloudRelease.objects.update(expanded=RELEASE + 1)
    assert f"release {RELEASE + 1}'s" in manage(*OFFLINE).output


def test_a_backup_taken_before_an_upgrade_is_final_is_of_the_release_before(cloud, tmp_path):
    left_at(RELEASE, RELEASE - 1, RELEASE - 1)
    assert backups.take(tmp_path / "backup").release == RELEASE - 1
