import base64
from collections import Counter
from uuid import uuid4

import pytest

from cloudsite.core.db import cells
from cloudsite.core.db.models import Cell
from compute.drivers.simulator import Effect
from compute.models import Flavor, Host, InstanceMapping, Quota, RequestSpec
from compute.scheduler import PendingClaim
from compute.store import simulated_faults as faults
from placement import service as placement
from tests.kit.compute import act, check_books, compute, delete, lift_quota, record, show
from tests.kit.hosts import add_host
from tests.kit.operations import run_operations
from tests.kit.waiting import race


def listed(person, query=""):
    return compute(person).get(f"/servers/detail{query}", status=200).json()["servers"]


def test_servers_spread_over_every_host_of_both_cells(member, boot, hosts):
    assert {record(boot(member)).host for _ in hosts} == set(hosts)


def test_boots_that_arrive_together_choose_different_hosts(hosts):
    request = placement.Request.of({"VCPU": 1})
    with PendingClaim() as first, PendingClaim() as second:
        emptiest = first.pick(request).tree.root.name
        assert second.pick(request).tree.root.name != emptiest
    assert PendingClaim().pick(request).tree.root.name == emptiest


def test_one_request_creates_as_many_as_quota_allows_and_spreads_them(member, order, hosts):
    Quota.objects.create(project_id=member.project_id, resource="instances", limit=8)
    body = order(min_count=2, max_count=1000, return_reservation_id=True)
    reservation = compute(member).post("/servers", body, status=202).json()["reservation_id"]
    run_operations()
    servers = listed(member, f"?reservation_id={reservation}&sort_dir=asc")
    assert [each["name"] for each in servers] == [f"web-{number}" for number in range(1, 9)]
    assert set(Counter(each["hostId"] for each in servers).values()) == {2}
    check_books()


def test_a_boot_past_quota_is_refused_whole_and_a_delete_frees_it_at_once(member, boot, order):
    Quota.objects.create(project_id=member.project_id, resource="instances", limit=2)
    first = boot(member)
    assert "Quota exceeded" in compute(member).post("/servers", order(min_count=2), status=403).text
    assert InstanceMapping.objects.count() == 1
    delete(member, first, run=False)
    compute(member).post("/servers", order(min_count=2), status=202)


def test_a_server_that_no_host_takes_is_in_error_in_cell0_and_says_what_was_short(member, boot_anywhere):
    add_host("secret-name", memory_mb=700)
    boot_anywhere(member, min_count=2)
    failed, placed = listed(member)
    assert (placed["status"], failed["status"], record(failed["id"]).cell) == ("ACTIVE", "ERROR", "cell0")

    server = boot_anywhere(member)
    message = show(member, server)["fault"]["message"]
    assert "No valid host" in message and "512 MEMORY_MB" in message and "secret-name" not in message
    assert RequestSpec.objects.get(pk=server).explanation["nearest_miss"]["name"] == "secret-name"
    assert "no host" in act(member, server, "reboot", {"type": "HARD"}, status=409).text
    delete(member, server)
    check_books()


@pytest.mark.parametrize("effect", [Effect.FAIL, Effect.UNREACHABLE])
def test_a_failed_spawn_tries_another_host_of_the_cell(member, admin, boot, hosts, effect):
    server = boot(member, run=False)
    first = hosts[record(server).host]
    faults.inject(first, "spawn", effect)
    run_operations()
    assert show(member, server)["status"] == "ACTIVE"
    api = compute(admin)
    [action] = api.get(f"/servers/{server}/os-instance-actions").json()["instanceActions"]
    events = api.get(f"/servers/{server}/os-instance-actions/{action['request_id']}").json()[
        "instanceAction"
    ]["events"]
    assert [(each["host"], each["result"]) for each in events] == [
        (record(server).host, "Success"),
        (first.name, "Error"),
    ]
    check_books()


def test_a_boot_on_a_named_host_tries_no_other(admin, boot, hosts):
    faults.inject(hosts["cell2-host2"], "spawn")
    assert show(admin, boot(admin, host="cell2-host2"))["status"] == "ERROR"
    check_books()


@pytest.mark.parametrize(
    "naming",
    [
        {"host": "cell2-host2"},
        {"hypervisor_hostname": "cell2-host2"},
        {"availability_zone": "nova:cell2-host2"},
    ],
)
def test_only_an_admin_names_the_host(admin, member, boot, order, naming):
    assert record(boot(admin, **naming)).host == "cell2-host2"
    compute(member).post("/servers", order(**naming), status=403)


def test_disabled_and_down_hosts_and_disabled_cells_take_no_servers(member, boot):
    add_host("cell1-host3")
    Cell.objects.filter(name="cell2").update(disabled=True)
    cells.refresh()
    Host.objects.using("cell1").filter(name="cell1-host1").update(disabled=True)
    Host.objects.using("cell1").filter(name="cell1-host2").update(forced_down=True)
    assert {record(boot(member)).host for _ in range(2)} == {"cell1-host3"}


def test_a_zone_keeps_a_server_among_its_hosts(admin, member, boot):
    api = compute(admin)
    body = {"aggregate": {"name": "east", "availability_zone": "east"}}
    aggregate = api.post("/os-aggregates", body, status=200).json()["aggregate"]["id"]
    api.post(f"/os-aggregates/{aggregate}/action", {"add_host": {"host": "cell2-host1"}}, status=200)
    for _ in range(2):
        server = show(admin, boot(member, availability_zone="east"))
        assert (server["OS-EXT-SRV-ATTR:host"], server["pinned_availability_zone"]) == ("cell2-host1", "east")


def test_extra_specs_ask_for_traits_and_resources(member, boot, hosts, order):
    provider = str(hosts["cell2-host2"].uuid)
    placement.ensure_provider(
        provider, "cell2-host2", {"CUSTOM_GPU": placement.Stock(1)}, traits=["CUSTOM_FAST"]
    )
    tiny = Flavor.objects.filter(flavorid="1")
    tiny.update(
        extra_specs={"trait:CUSTOM_FAST": "required", "resources:CUSTOM_GPU": "1", "resources:DISK_GB": "0"}
    )
    assert placement.holding(boot(member)).allocations == {
        provider: {"VCPU": 1, "MEMORY_MB": 512, "CUSTOM_GPU": 1}
    }
    assert "CUSTOM_GPU" in show(member, boot(member))["fault"]["message"]

    tiny.update(extra_specs={"resources:VCPU": "many"})
    assert "resources:VCPU" in compute(member).post("/servers", order(), status=400).text


def test_hints_put_a_server_beside_or_away_from_others(member, boot):
    first = boot(member)
    assert record(boot(member, hints={"same_host": first})).host == record(first).host
    others = [boot(member) for _ in range(3)]
    assert show(member, boot(member, hints={"different_host": [first, *others]}))["status"] == "ERROR"


def test_the_bodies_that_real_clients_send_boot(member, boot, image):
    disk = {"uuid": image, "boot_index": 0, "source_type": "image", "destination_type": "local"}
    cli = boot(member, networks="auto", block_device_mapping_v2=[disk | {"delete_on_termination": True}])
    terraform = boot(member, version="2.1", networks=None, user_data="", flavorRef="http://cloud/flavors/1")
    assert [list(show(member, each)["addresses"]) for each in (cli, terraform)] == [["private"], ["private"]]


def test_a_bad_boot_is_a_400_that_names_the_cause_and_writes_nothing(admin, order, hosts):
    volume = {"uuid": str(uuid4()), "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    for fields, named in [
        ({"name": " padded"}, "name"),
        ({"imageRef": str(uuid4())}, "Image"),
        ({"imageRef": None}, "imageRef"),
        ({"flavorRef": "99"}, "Flavor"),
        ({"networks": None}, "networks"),
        ({"networks": [{"uuid": str(uuid4())}]}, "Network"),
        ({"key_name": "missing"}, "key_name"),
        ({"min_count": 0}, "min_count"),
        ({"min_count": 3, "max_count": 2}, "min_count"),
        ({"max_count": 10**30}, "max_count"),
        ({"max_count": 2, "hostname": "one"}, "hostname"),
        ({"user_data": "not base64!"}, "user_data"),
        ({"user_data": base64.b64encode(bytes(50_000)).decode()}, "user_data"),
        ({"metadata": {"": "empty"}}, "metadata"),
        ({"tags": ["a,b"]}, "tags"),
        ({"availability_zone": "nowhere"}, "availability zone"),
        ({"host": "nowhere"}, "nowhere"),
        ({"block_device_mapping_v2": [volume]}, "Block Device Mapping is Invalid"),
        ({"trusted_image_certificates": ["a"]}, "Barbican"),
        ({"hints": {"cidr": "/24"}}, "cidr"),
    ]:
        assert named in compute(admin).post("/servers", order(**fields), status=400).text, fields
    assert not InstanceMapping.objects.exists()


def test_metadata_and_files_are_held_to_their_quotas(member, order, hosts):
    api = compute(member, "2.37")
    api.post("/servers", order(metadata={str(number): "" for number in range(129)}), status=403)
    api.post("/servers", order(personality=[{"path": f"/{n}", "contents": ""} for n in range(6)]), status=403)


def racing_boots(person, body, count):
    return race(*[lambda: compute(person).post("/servers", body)] * count)


def test_racing_boots_never_pass_a_quota(member, order, hosts):
    Quota.objects.create(project_id=member.project_id, resource="instances", limit=5)
    answers = racing_boots(member, order(), 12)
    assert Counter(answer.status_code for answer in answers) == {202: 5, 403: 7}
    run_operations()
    check_books()


@pytest.mark.parametrize(("requests", "each"), [(12, 1), (4, 3)])
def test_racing_boots_fill_the_hosts_exactly(member, order, requests, each):
    lift_quota(member)
    for cell in ("cell1", "cell2"):
        add_host(f"{cell}-small", cell, disk_gb=4)
    assert {answer.status_code for answer in racing_boots(member, order(min_count=each), requests)} == {202}
    run_operations()
    servers = listed(member)
    assert Counter(server["status"] for server in servers) == {"ACTIVE": 8, "ERROR": 4}
    assert len({server["addresses"]["private"][0]["addr"] for server in servers if server["addresses"]}) == 8
    check_books()
