import re

import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from cloudsite.core.db import CONTROL
from cloudsite.core.models import Operation
from cloudsite.core.operations.execution import after
from cloudsite.monitoring import gauges
from cloudsite.monitoring.view import TOKEN
from cloudsite.network import backend
from tests.kit.live import ROOT
from tests.upgrade.old_rows import recordless_consumers


def parse(text):
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def scrape(api):
    gauges._upgrade_status.cache_clear()
    return parse(api.get("/metrics", status=200).content.decode())


def test_metrics_show_cells_work_capacity_and_backfills(admin, hosts, flavors):
    recordless_consumers(2)
    for late in (5, 500):
        Operation.objects.using(CONTROL).create(kind="some.work", run_at=after(-late))
    found = scrape(admin)
    assert {value for key, value in found.items() if key[0] == "cloudsite_metrics_readable"} == {1}
    assert found["cloudsite_cell_up", "cell1"] == 1
    assert (
        found["cloudsite_operations_queued", "control"],
        found["cloudsite_operations_overdue", "control"],
    ) == (2, 1)
    assert (found["cloudsite_capacity", "VCPU"], found["cloudsite_capacity_used", "VCPU"]) == (
        4 * 512 + 1000,
        2,
    )
    assert found["cloudsite_flavor_room", "m1.tiny"] > 1000
    assert found["cloudsite_backfill_remaining", "control", "create_incomplete_consumers"] == 2


def test_a_down_cell_is_down_and_unknown_and_the_node_stays_ready(fragile_cloud, admin):
    with fragile_cloud.outage("cell2", "frozen"):
        found = scrape(admin)
        assert admin.get("/healthz", status=200).json()["status"] == "degraded"
    assert (found["cloudsite_cell_up", "cell1"], found["cloudsite_cell_up", "cell2"]) == (1, 0)
    assert ("cloudsite_operations_queued", "cell2") not in found


def test_the_scrapers_token_opens_metrics_and_nothing_else(anonymous, set_option):
    anonymous.get("/metrics", headers={"Authorization": "Bearer "}, status=401)
    set_option(TOKEN, "sesame")
    anonymous.get("/metrics", headers={"Authorization": "Bearer sesame"}, status=200)
    anonymous.get("/metrics", headers={"Authorization": "Bearer barley"}, status=401)
    anonymous.get("/cloudsite/v1/cells", headers={"Authorization": "Bearer sesame"}, status=401)


def test_each_path_of_one_view_is_counted_under_its_own_route(admin):
    before = scrape(admin)
    routes = ("/baremetal/v1/nodes/detail", "/baremetal/v1/chassis/{chassis}/nodes")
    for route, status in zip(routes, ("200", "400"), strict=True):
        admin.get(route.format(chassis="none"))
        series = ("cloudsite_requests_total", "GET", route, status)
        assert scrape(admin)[series] == before.get(series, 0) + 1


def test_the_alert_rules_use_only_metrics_that_exist(admin, hosts, flavors, storage, set_option):
    set_option(backend.OVN_NB, "unix:never-opened.sock")
    admin.get("/healthz")
    served = {name for name, *_ in scrape(admin)} | {"cloudsite_processes"}
    (group,) = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"cloudsite_\w+", rule["expr"])}
    assert used and used <= served


@pytest.mark.live
def test_requests_are_counted_across_a_nodes_processes(postgres_cloud):
    def counted():
        found = parse(postgres_cloud.admin.get("/metrics", expect=200).text)
        return found.get(("cloudsite_requests_total", "GET", "/identity/v3/regions", "401"), 0)

    before, sessions = counted(), [requests.Session() for _ in range(12)]
    for session in sessions:  # Held open, so that they spread over the processes.
        session.get(f"{postgres_cloud.url}/identity/v3/regions")
    assert [counted() - before for _ in range(4)] == [12] * 4
    for session in sessions:
        session.close()
