"""What keeps a cloud of many cells and servers from swamping itself. `benchmarks.growth` has the figures."""

import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from cloudsite.core.db import using_cell
from cloudsite.core.operations import workflow
from cloudsite.core.operations.dispatcher import Dispatcher
from cloudsite.core.operations.models import Operation, after
from cloudsite.core.operations.sweeper import Sweeper
from compute.models import Server, SimulatedGuest
from compute.queries import servers
from compute.states import Power, State
from compute.store.simulator import SimulatorBackend
from compute.workflows import host_workflow
from compute.workflows.hosts import SyncHostRecords
from compute.workflows.restoring import SERVERS_IN_A_ROUND, RefreshRestoreData
from placement import service as placement
from placement.store import snapshot
from tests.kit.compute import compute, record
from tests.kit.hosts import add_host
from tests.kit.live import ROOT
from tests.kit.operations import reconcile
from tests.kit.waiting import eventually, race


@pytest.mark.parametrize("restarted", [False, True])
def test_one_thread_reads_all_of_the_providers_for_the_others(hosts, monkeypatch, restarted):
    placement.cloud()
    monkeypatch.setattr(snapshot, "_latest", replace(snapshot._latest, landmark="old") if restarted else None)
    read, whole_reads = snapshot._read, []

    def counting(base):
        whole_reads.extend([] if base else [threading.get_ident()])
        return read(base)

    monkeypatch.setattr(snapshot, "_read", counting)
    clouds = race(*[placement.cloud] * 6)
    assert len(whole_reads) == 1
    assert {len(each.tree_of) for each in clouds} == {len(hosts)}


def test_a_burst_of_boots_asks_every_cell_only_once(admin, boot, monkeypatch):
    for host in ("cell1-host1", "cell2-host1"):
        boot(admin, host=host)
    ping, asked = servers._ping, []
    monkeypatch.setattr(servers, "_ping", lambda cell: (asked.append(cell), ping(cell)))
    monkeypatch.setattr(servers, "_answered_at", {})
    monkeypatch.setattr(servers, "ALWAYS_ASKED", 0)
    monkeypatch.setattr(servers, "BELIEVED_FOR", 30)
    assert race(*[lambda: servers.down_cells_of(admin.project_id)] * 6) == [[]] * 6
    assert sorted(asked) == ["cell1", "cell2"]


def test_a_scan_holds_a_turn_and_one_that_finds_none_comes_back_soon(hosts, monkeypatch):
    turns, was_free = threading.Semaphore(1), []
    monkeypatch.setattr(workflow, "_scan_turns", turns)
    monkeypatch.setattr(RefreshRestoreData, "reconcile", lambda _: was_free.append(turns.acquire(False)))
    reconcile(RefreshRestoreData, "cell1")
    assert was_free == [False] and turns.acquire(False)
    reconcile(RefreshRestoreData, "cell2")
    assert was_free == [False]
    assert Operation.objects.using("cell2").filter(kind=RefreshRestoreData.kind, run_at__lt=after(5)).exists()


@pytest.mark.parametrize(("at_full_pace", "seconds"), [(2, 60), (1, 120), (0.1, 300)])
def test_a_larger_cell_is_mended_less_often_up_to_a_point(hosts, monkeypatch, at_full_pace, seconds):
    monkeypatch.setattr(host_workflow, "HOSTS_AT_FULL_PACE", at_full_pace)
    reconcile(SyncHostRecords, "cell1")
    due = Operation.objects.using("cell1").filter(kind=SyncHostRecords.kind)
    assert due.filter(run_at__gt=after(seconds - 30), run_at__lte=after(seconds)).exists()


def test_a_sweeper_that_is_to_begin_later_begins_when_it_is_called(cloud):
    sweeper = Sweeper(Dispatcher("cell1", "late"), deliver=lambda operation: None)
    sweeper.start(delay=3600)
    try:
        assert sweeper.last_contact is None
        sweeper.look_in(0)
        eventually(lambda: sweeper.last_contact, "its first poll")
    finally:
        sweeper.stop()
        eventually(lambda: "sweep-cell1" not in {each.name for each in threading.enumerate()})


def test_rounds_go_through_a_cells_port_copies_and_begin_again(admin, boot, set_option):
    set_option(SERVERS_IN_A_ROUND, 2)
    for _ in range(3):
        boot(admin, host="cell1-host1")
    rows = Server.objects.using("cell1")

    def mended_by_a_round():
        rows.update(port_copies=None)
        reconcile(RefreshRestoreData, "cell1")
        return set(rows.filter(port_copies__isnull=False).values_list("pk", flat=True))

    first, second, third = (mended_by_a_round() for _ in range(3))
    assert (len(first), len(first | second), third) == (2, 3, first)


@pytest.mark.parametrize(
    ("server", "guest", "differs"),
    [
        ({}, {}, False),
        ({}, {"power": Power.SHUTDOWN}, True),
        ({"task": "rebooting"}, {"power": Power.SHUTDOWN}, False),
        ({"state": State.ERROR, "power": Power.UNKNOWN}, {}, False),
        ({}, {"rescue_image_id": "x"}, True),
        ({"state": State.RESCUED}, {"rescue_image_id": "x"}, False),
        ({"state": State.RESCUED}, {}, True),
        ({"state": State.DELETED}, {}, True),
        ({}, None, True),
    ],
)
def test_only_a_simulated_host_that_differs_from_its_cell_is_synced(admin, boot, server, guest, differs):
    uuid = record(boot(admin, host="cell1-host1")).uuid
    boot(admin, host="cell1-host2")
    with using_cell("cell1"):
        Server.objects.filter(uuid=uuid).update(**server)
        guests = SimulatedGuest.objects.filter(uuid=uuid)
        guests.delete() if guest is None else guests.update(**guest)
    assert SimulatorBackend().hosts_to_sync("cell1") == ({"cell1-host1"} if differs else set())


def test_a_page_of_hypervisors_is_filled_from_other_cells_when_its_own_is_down(fragile_cloud, admin, hosts):
    add_host("latest")

    def page():
        path = f"/os-hypervisors?limit=1&marker={hosts['cell1-host2'].uuid}"
        listed = compute(admin).get(path, status=200).json()["hypervisors"]
        return [each["hypervisor_hostname"] for each in listed]

    assert page() == ["cell2-host1"]
    with fragile_cloud.outage("cell2", "stopped"):
        assert page() == ["latest"]


def in_a_new_process(code):
    settings = {"DJANGO_SETTINGS_MODULE": "cloudsite.settings", "CLOUDSITE_SECRET_KEY": "x" * 50}
    command = [sys.executable, "-c", f"import django, sys; django.setup(); {code}"]
    return subprocess.run(command, env=settings, cwd=ROOT, capture_output=True, text=True, check=False)


def test_a_worker_does_not_load_the_api():
    loaded = in_a_new_process(
        "from cloudsite.celery import app; app.loader.import_default_modules(); print(*sys.modules)"
    ).stdout.split()
    assert "compute.tasks" in loaded and "rest_framework.serializers" not in loaded


@pytest.mark.parametrize(
    "first", ["rest_framework.views", "cloudsite.web.middleware", "cloudsite.identity.authentication"]
)
def test_a_program_may_import_the_api_in_any_order(first):
    assert in_a_new_process(f"import {first}; from cloudsite.core.http import *; ApiView, route").stderr == ""
