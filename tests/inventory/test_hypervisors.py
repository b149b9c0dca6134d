from tests.kit.compute import compute, delete
from tests.kit.hosts import enter_worker


def names(body):
    return [each["hypervisor_hostname"] for each in body["hypervisors"]]


def test_a_hypervisor_changes_shape_with_the_version(admin, hosts):
    enter_worker()

    def at(version):
        return compute(admin, version).get("/os-hypervisors/detail", status=200).json()["hypervisors"][0]

    host = hosts["cell1-host1"]
    assert (at("2.27")["cpu_info"], at("2.28")["cpu_info"]) == ("{}", {})
    assert (at("2.52")["id"], at("2.53")["id"]) == (host.pk, str(host.uuid))
    assert "vcpus" in at("2.87") and "vcpus" not in at("2.88")
    assert " up 0 days" in at("2.88")["uptime"]
    compute(admin, "2.88").get("/os-hypervisors/statistics", status=404)
    compute(admin, "2.53").get(f"/os-hypervisors/{host.pk}", status=400)


def test_use_follows_the_servers(admin, hosts, boot):
    host = hosts["cell2-host1"]
    server = boot(admin, host=host.name, flavorRef="3")
    delete(admin, boot(admin, host=host.name))
    shown = compute(admin, "2.87").get(f"/os-hypervisors/{host.uuid}?with_servers=1").json()["hypervisor"]
    assert [shown[key] for key in ("vcpus_used", "memory_mb_used", "local_gb_used", "running_vms")] == [
        2,
        4096,
        40,
        1,
    ]
    assert shown["servers"] == [{"uuid": server, "name": "web"}]


def test_statistics_leave_out_disabled_hosts(admin, hosts):
    compute(admin).put(
        f"/os-services/{hosts['cell1-host1'].service_uuid}", {"status": "disabled"}, status=200
    )
    totals = compute(admin, "2.1").get("/os-hypervisors/statistics").json()["hypervisor_statistics"]
    assert (totals["count"], totals["vcpus"]) == (3, 3 * 128)


def test_pages_run_across_cells(admin, hosts):
    first = compute(admin).get("/os-hypervisors?limit=3").json()
    rest = (
        compute(admin)
        .get("/os-hypervisors?" + first["hypervisors_links"][0]["href"].partition("?")[2])
        .json()
    )
    assert names(first) + names(rest) == list(hosts)
    compute(admin).get("/os-hypervisors?marker=nothing", status=400)


def test_a_search_is_for_plain_text(admin, hosts):
    assert names(compute(admin, "2.1").get("/os-hypervisors/host2/search").json()) == [
        "cell1-host2",
        "cell2-host2",
    ]
    compute(admin).get("/os-hypervisors?hypervisor_hostname_pattern=cell_", status=404)
    compute(admin).get("/os-hypervisors?hypervisor_hostname_pattern=host&limit=1", status=400)


def test_capacity_counts_only_hosts_that_take_servers(admin, hosts, boot):
    def large(query=""):
        return admin.get(f"/cloudsite/v1/capacity{query}", status=200).json()["flavors"][-1]["fits"]

    per_host = 4096 // 80
    boot(admin, flavorRef="4", host="cell1-host1")
    assert (large(), large("?cell=cell2")) == (4 * per_host - 1, 2 * per_host)
    admin.patch("/cloudsite/v1/cells/cell1", {"cell": {"disabled": True}}, status=200)
    compute(admin).put(
        f"/os-services/{hosts['cell2-host1'].service_uuid}", {"status": "disabled"}, status=200
    )
    assert large() == per_host
