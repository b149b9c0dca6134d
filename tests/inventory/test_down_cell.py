"""Everything but servers, while cell2's PostgreSQL is stopped and while it is frozen."""

import pytest

from cloudsite.core.db.scatter import SKIP_DOWN_CELLS
from cloudsite.core.errors import CloudError
from cloudsite.core.http.middleware import INCOMPLETE
from compute.models import HostMapping
from tests.kit.compute import compute, record
from tests.kit.hosts import add_host, enter_worker

each_outage = pytest.mark.parametrize("how", ["stopped", "frozen"])

SPANNING_LISTS = [
    "/os-services",
    "/os-hosts",
    "/os-hypervisors",
    "/os-hypervisors/detail",
    "/os-hypervisors/statistics",
    "/os-hypervisors/host/servers",
    "/os-availability-zone",
    "/os-availability-zone/detail",
    "/os-simple-tenant-usage",
]


def unknown(host):
    return {"binary": "nova-compute", "host": host, "status": "UNKNOWN"}


@each_outage
def test_lists_skip_the_cell_and_say_so(fragile_cloud, admin, hosts, set_option, how):
    enter_worker()
    with fragile_cloud.outage("cell2", how):
        services = compute(admin, "2.69").get("/os-services", status=200)
        assert services[INCOMPLETE] == "cell2"
        *known, first, second = services.json()["services"]
        assert [each["host"] for each in known] == ["worker", "cell1-host1", "cell1-host2"]
        assert {each["state"] for each in known} == {"up"}
        assert [first, second] == [unknown("cell2-host1"), unknown("cell2-host2")]

        for path in SPANNING_LISTS:
            response = compute(admin, "2.1").get(path, status=200)
            assert (path, response[INCOMPLETE], "cell2-host" in response.text) == (path, "cell2", False)
        assert "cell2-host" not in compute(admin, "2.68").get("/os-services", status=200).text
        assert "cell2-host" not in compute(admin).get("/os-services?binary=nova-compute", status=200).text
        assert INCOMPLETE not in compute(admin).get("/os-services?host=cell1-host1", status=200)

        set_option(SKIP_DOWN_CELLS, "false")
        for path in SPANNING_LISTS:
            assert "cell2 is down" in compute(admin, "2.1").get(path, status=500).text
        compute(admin, "2.69").get("/os-services", status=200)
    assert INCOMPLETE not in compute(admin).get("/os-services", status=200)


@each_outage
def test_a_change_in_the_cell_names_the_cause_and_does_nothing(fragile_cloud, admin, hosts, how):
    host, api = hosts["cell2-host1"], compute(admin)
    with fragile_cloud.outage("cell2", how):
        for response in (
            api.get(f"/os-hypervisors/{host.uuid}", status=500),
            api.get("/os-hypervisors?hypervisor_hostname_pattern=cell2", status=500),
            api.put(f"/os-services/{host.service_uuid}", {"status": "disabled"}, status=500),
            api.delete(f"/os-services/{host.service_uuid}", status=500),
        ):
            assert "Cell cell2 is down" in response.json()["computeFault"]["message"]
        with pytest.raises(CloudError, match="cell2 is down"):
            add_host("new", "cell2")
    assert HostMapping.objects.count() == len(hosts)
    assert {each["status"] for each in api.get("/os-services").json()["services"]} == {"enabled"}


@each_outage
def test_limits_stay_exact_and_the_cells_report_what_is_at_stake(fragile_cloud, admin, boot, how):
    for host in ("cell1-host1", "cell2-host1", "cell2-host2"):
        assert record(boot(admin, host=host)).host == host
    with fragile_cloud.outage("cell2", how):
        limits = compute(admin).get("/limits", status=200)
        assert (limits.json()["limits"]["absolute"]["totalInstancesUsed"], INCOMPLETE in limits) == (3, False)

        listed = admin.get("/cloudsite/v1/cells", status=200).json()["cells"]
        assert [(cell["health"], cell["latency_ms"] is None) for cell in listed] == [("up", False)] * 2 + [
            ("down", True)
        ]
        cell = admin.patch("/cloudsite/v1/cells/cell2", {"cell": {"disabled": True}}, status=200).json()[
            "cell"
        ]
        assert [cell[key] for key in ("disabled", "hosts", "servers", "projects")] == [True, 2, 2, 1]
        assert cell["by_project"] == [{"id": admin.project_id, "servers": 2}]


@each_outage
def test_the_controller_services_go_with_cell0(cloud, admin, hosts, how):
    cloud.separate("cell0")
    enter_worker()
    with cloud.outage("cell0", how):
        response = compute(admin).get("/os-services", status=200)
        assert ([each["host"] for each in response.json()["services"]], response[INCOMPLETE]) == (
            list(hosts),
            "cell0",
        )
