"""What the native API, the commands, the metrics and the console say of recoveries."""

import json
import re
from io import StringIO

import pytest
import yaml
from django.core.management import CommandError, call_command

from baremetal.store.simulator import BmcFault
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from compute.models import HoldCause, Host, Server
from compute.states import State, Task
from compute.store import protection
from compute.workflows.recovery import FENCE_SECONDS
from tests.console.visiting import Visitor
from tests.kit.compute import record, root_on_volume
from tests.kit.failures import add_host_with_bmc, bmc_of, cut_off, kill, recover, recovery_of
from tests.kit.hosts import add_host, enter_worker
from tests.kit.live import ROOT
from tests.kit.operations import run_operations
from tests.production.test_metrics import scrape


@pytest.fixture
def api(admin):
    enter_worker()
    return admin.under("/cloudsite/v1")


def host_command(*arguments):
    return call_command("host", *arguments, stdout=StringIO())


def shown(api, name):
    """The API's host, which its list and the command's agree with."""
    host = api.get(f"/hosts/{name}", status=200).json()["host"]
    assert host in api.get("/hosts", status=200).json()["hosts"]
    (listed,) = (each for each in json.loads(host_command("list", "--json")) if each["name"] == name)
    assert all(listed[key] == host[key] for key in ("state", "host_state", "node", "warnings"))
    return host


def test_a_recovery_is_shown_from_its_hold_to_its_hosts_restore(admin, api, cell, boot_on):
    moves, stays = boot_on(cell[0], name="db"), boot_on(cell[0], {}, name="scratch")
    api.get("/hosts/host1/recovery", status=404)
    assert "No recovery is on record." in host_command("recoveries")
    api.post("/hosts/host1/recovery/pause", {"pause": {"reason": "Fans"}}, status=204)
    kill(cell[0])
    recover()

    held = api.get("/hosts/host1/recovery", status=200).json()["recovery"]
    assert (held["status"], held["hold"], held["waiting"], held["total"]) == ("held", "paused", 1, 1)
    assert [(each["server_id"], each["status"]) for each in held["servers"]] == [(moves, "waiting")]
    assert held["unprotected"] == [{"server_id": stays, "name": "scratch"}]
    host = shown(api, "host1")
    assert (host["state"], host["host_state"], host["recovery_pause"]["reason"]) == (
        "down",
        "unreachable",
        "Fans",
    )
    found = scrape(admin)
    assert found["cloudsite_recoveries_held", "paused", "cell1"] == 1
    assert found["cloudsite_recoveries_open", "cell1", "held"] == 1
    assert found["cloudsite_recovery_pauses", "cell1", "host"] == 1
    assert found["cloudsite_recovery_oldest_seconds", "cell1"] > 0
    visitor = Visitor(admin)
    panel, overview = visitor.panel("host", id="host1"), visitor.panel("attention")
    assert "It is unreachable" in panel and "Its recovery is held" in panel and "for this host: Fans" in panel
    assert "host1 is unreachable" in overview and "The recovery of host1 is held." in overview

    api.delete("/hosts/host1/recovery/pause", status=204)
    recover()
    (restart,) = api.get("/hosts/host1/recovery").json()["recovery"]["servers"]
    assert (restart["status"], restart["destination"]) == ("restarted", record(moves).host)
    said = host_command("recoveries", "host1")
    assert re.search(rf"db +restarted +{record(moves).host}\n.*scratch +stays", said)
    assert said.endswith("is done: 1 of 1 servers restarted.")
    assert re.search(r"host1 +cell1 +done .* 1 of 1", host_command("recoveries"))
    assert re.search(r"host1 .* down \(fenced\) .* host1-bmc", host_command("list"))
    found = scrape(admin)
    assert (found["cloudsite_hosts", "cell1", "fenced"], found["cloudsite_hosts", "cell1", "up"]) == (1, 2)
    assert found["cloudsite_hosts_awaiting_restore", "cell1"] == 1
    assert found["cloudsite_recoveries_ended", "cell1", "done"] == 1
    took = [found["cloudsite_recovery_longest_seconds", "cell1", until] for until in ("fenced", "done")]
    assert 0 < took[0] < took[1]
    panel = visitor.panel("host", id="host1")
    assert "It is fenced" in panel and "1 of 1 protected server restarted" in panel

    assert "/do/restore-fenced-host" in panel and "/do/restore-fenced-host" in visitor.panel("hosts")
    assert "Its BMC will power it on" in visitor.get("/do/restore-fenced-host", id="host1").content.decode()
    visitor.do("restore-fenced-host", "host1")
    assert shown(api, "host1")["restore"]["is_running"]
    assert scrape(admin)["cloudsite_hosts_awaiting_restore", "cell1"] == 0
    run_operations()
    assert (shown(api, "host1")["host_state"], shown(api, "host1")["restore"]) == ("up", None)
    assert api.get("/hosts/host1/recovery").json()["recovery"]["unprotected"] == []


def test_a_server_with_no_room_says_so_and_a_failed_restore_stays_in_sight(
    admin, api, no_waiting, boot_on, set_option
):
    host = add_host_with_bmc("only")
    boot_on(host)
    kill(host)
    recover()
    (restart,) = api.get("/hosts/only/recovery").json()["recovery"]["servers"]
    assert restart["status"] == "waiting" and "No valid host" in restart["detail"]
    assert scrape(admin)["cloudsite_recovery_servers", "cell1", "waiting"] == 1

    set_option(FENCE_SECONDS, 0.2)
    bmc_of(host).inject(BmcFault.DEAD)
    api.post("/hosts/only/restore", status=204)
    run_operations(until=lambda: not api.get("/hosts/only").json()["host"]["restore"]["is_running"])
    assert "not powered on" in shown(api, "only")["restore"]["error"]
    assert "Its last restore did not finish" in Visitor(admin).panel("host", id="only")
    assert scrape(admin)["cloudsite_hosts_awaiting_restore", "cell1"] == 1


def test_a_failed_fence_is_counted_through_its_next_attempt(admin, cell, boot_on, set_option):
    boot_on(cell[0])
    set_option(FENCE_SECONDS, 0.2)
    cut_off(cell[0])
    bmc_of(cell[0]).inject(BmcFault.DEAD)
    recover(until=lambda: recovery_of(cell[0]).hold)
    recover(until=lambda: recovery_of(cell[0]).status == "fencing")
    found = scrape(admin)
    assert (
        found["cloudsite_recoveries_held", "bmc", "cell1"]
        == found["cloudsite_hosts", "cell1", "fencing"]
        == 1
    )


def test_every_cause_of_a_hold_has_an_alert_of_its_own():
    (group,) = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"]
    rules = " ".join(rule["expr"] for rule in group["rules"])
    assert sorted(re.findall(r'recoveries_held\{cause="(\w+)"\}', rules)) == sorted(HoldCause)


def test_the_list_has_the_open_ones_first_and_is_filtered_and_bounded(api, cell, boot_on):
    boot_on(bare := add_host("bare", "cell2"))
    boot_on(cell[0])
    cut_off(bare)
    recover("cell2")
    kill(cell[0])
    recover()

    def listed(query=""):
        found = api.get(f"/recoveries{query}", status=200).json()
        return [each["host"] for each in found["recoveries"]], found["has_more"]

    assert (listed(), listed("?limit=1")) == ((["bare", "host1"], False), (["bare"], True))
    assert listed("?cell=cell1") == listed("?host=host1") == (["host1"], False)
    assert listed("?cell=cell2&host=host1") == listed("?cell=cell0") == ([], False)
    for query, status in {"cell=none": 404, "host=none": 404, "limit=0": 400, "limit=1001": 400}.items():
        api.get(f"/recoveries?{query}", status=status)
    assert "There are more" in host_command("recoveries", "--limit", "1")
    assert json.loads(host_command("recoveries", "bare", "--json"))["hold"] == "no_bmc"


def test_a_down_cell_is_unknown_and_not_empty(fragile_cloud, admin, api, hosts):
    with fragile_cloud.outage("cell2", "frozen"):
        assert api.get("/recoveries", status=200).json()["unknown_cells"] == ["cell2"]
        assert api.get("/recoveries?host=cell2-host1", status=200).json()["unknown_cells"] == ["cell2"]
        api.get("/hosts/cell2-host1/recovery", status=500)
        api.post("/cells/cell2/recovery/pause", status=500)
        assert [each["can_lose"] for each in api.get("/recovery-capacity").json()["cells"]] == [2, None]
        assert api.get("/cells/cell2").json()["cell"]["recovery_paused"] is None
        assert "Cell cell2 is down, so its recoveries are unknown." in host_command("recoveries")
        found = scrape(admin)
    assert found["cloudsite_hosts", "cell1", "up"] == found["cloudsite_cell_can_lose", "cell1"] == 2
    assert not {("cloudsite_hosts", "cell2", "up"), ("cloudsite_cell_can_lose", "cell2")} & found.keys()


def test_a_cells_pause_shows_on_it_and_on_its_hosts(api, hosts):
    assert "resume-recovery --cell cell1" in host_command(
        "pause-recovery", "--cell", "cell1", "--reason", "Switches"
    )
    host_command("pause-recovery", "cell1-host1")
    cell = api.get("/cells/cell1").json()["cell"]
    assert (cell["recovery_paused"], cell["recovery_pause"]["reason"]) == (True, "Switches")
    assert shown(api, "cell1-host2")["recovery_pause"] == cell["recovery_pause"]
    assert shown(api, "cell2-host1")["recovery_pause"] is None
    assert [each["host"] for each in api.get("/recoveries").json()["pauses"]] == [None, "cell1-host1"]
    assert "whole cell" in api.delete("/hosts/cell1-host2/recovery/pause", status=409).content.decode()
    assert "is paused for cell cell1" in host_command("resume-recovery", "cell1-host1")
    api.delete("/cells/cell1/recovery/pause", status=204)
    assert api.get("/cells/cell1").json()["cell"]["recovery_paused"] is False


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("pause-recovery", CommandError),
        ("pause-recovery cell1-host1 --cell cell1", CommandError),
        ("pause-recovery nowhere", NotFound),
        ("resume-recovery --cell cell1", Conflict),
        ("recoveries cell1-host1", NotFound),
        ("recoveries --limit 0", BadRequest),
    ],
)
def test_a_command_that_makes_no_sense_is_refused(hosts, line, error):
    with pytest.raises(error):
        host_command(*line.split())


def test_a_fence_that_would_not_work_is_a_warning_everywhere(admin, api, cell, boot_on):
    def assert_warned(text, cause):
        (warning,) = shown(api, "host1")["warnings"]
        visitor = Visitor(admin)
        places = (visitor.panel("host", id="host1"), visitor.panel("hosts"), visitor.panel("attention"))
        assert all(text in place for place in (warning, host_command("list"), *places))
        assert scrape(admin)["cloudsite_hosts_unfenceable", cause, "cell1"] == 1

    bmc = bmc_of(cell[0])
    assert api.patch("/hosts/host1", {"host": {"node": None}}, status=200).json()["host"]["node"] is None
    boot_on(cell[0], {})
    assert shown(api, "host1")["warnings"] == []
    boot_on(cell[0])
    assert_warned("protected servers and no BMC", "no_bmc")

    link = {"host": {"node": "host1-bmc"}}
    host = api.patch("/hosts/host1", link, status=200).json()["host"]
    assert (host["node"], host["warnings"], bool(host["bmc_checked_at"])) == ("host1-bmc", [], True)
    bmc.inject(BmcFault.DEAD)
    api.patch("/hosts/host1", link, status=200)
    assert_warned("could not be fenced", "bmc")


def test_the_read_of_a_whole_cell_finds_the_servers_that_a_recovery_does(cloud, boot_on, storage, image):
    hosts = [add_host(f"host{n}", storage_id=name) for n, name in enumerate(("nfs", "nfs", "own", None))]
    for host in hosts[1:]:
        boot_on(host, {})
    boot_on(hosts[3], {}, **root_on_volume(image))
    rows, counts = Server.objects.using("cell1"), []
    said = ({}, {"ha_enabled": " yes"}, {"HA_Enabled": "False"}, {"HA_Enabled": "?"}, {"note": "HA_Enabled"})
    for changes in (
        *({"metadata": each} for each in said),
        {"task": Task.REBOOTING},
        {"task": Task.DELETING},
        {"task": None, "state": State.SHELVED},
    ):
        rows.update(**changes)
        one_by_one = protection.protected_on("cell1", list(Host.objects.using("cell1")))
        assert sorted(protection.protected_among(rows, "uuid")) == sorted(
            (s.host, s.uuid) for s in one_by_one
        )
        counts.append(len(one_by_one))
    assert counts == [2, 4, 0, 2, 2, 2, 0, 0]
