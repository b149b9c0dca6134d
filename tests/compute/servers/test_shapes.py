"""The exact fields of each answer, on both sides of every version that changes them."""

import re

from tests.kit.compute import act, compute, delete, show
from tests.kit.hosts import enter_worker

ATTRIBUTE = "OS-EXT-SRV-ATTR:"
OWNER_SEES = {
    1: "id name status tenant_id user_id metadata hostId image flavor created updated addresses accessIPv4 "
    "accessIPv6 links config_drive key_name progress security_groups OS-DCF:diskConfig "
    "OS-EXT-AZ:availability_zone OS-EXT-STS:vm_state OS-EXT-STS:task_state OS-EXT-STS:power_state "
    "OS-SRV-USG:launched_at OS-SRV-USG:terminated_at os-extended-volumes:volumes_attached",
    9: "locked",
    19: "description",
    26: "tags",
    63: "trusted_image_certificates",
    71: "server_groups",
    73: "locked_reason",
    90: "@hostname",
    96: "pinned_availability_zone",
}
ADMIN_ALSO_SEES = {
    1: "@host @hypervisor_hostname @instance_name",
    3: "@reservation_id @launch_index @hostname @kernel_id @ramdisk_id @root_device_name @user_data",
    16: "host_status",
}


def fields_at(minor, table):
    text = " ".join(names for since, names in table.items() if since <= minor)
    return set(text.replace("@", ATTRIBUTE).split())


def test_a_server_has_exactly_its_versions_fields(member, admin, boot):
    server = boot(member)
    for minor in sorted(
        {max(since - step, 1) for since in {*OWNER_SEES, *ADMIN_ALSO_SEES} for step in (0, 1)}
    ):
        owners = fields_at(minor, OWNER_SEES)
        assert set(show(member, server, f"2.{minor}")) == owners, minor
        assert set(show(admin, server, f"2.{minor}")) == owners | fields_at(minor, ADMIN_ALSO_SEES), minor


def test_what_a_boot_was_given_is_shown(admin, boot):
    given = {"description": "d", "tags": ["a", "b"], "metadata": {"k": "<v>"}, "accessIPv4": "192.0.2.1"}
    server = show(admin, boot(admin, name="Café au.lait", user_data="aGk=", config_drive="true", **given))
    assert {name: server[name] for name in given} == given
    assert (server[f"{ATTRIBUTE}hostname"], server[f"{ATTRIBUTE}user_data"]) == ("cafe-au-lait", "aGk=")
    assert server["config_drive"] == "True"
    assert re.fullmatch(r"[\d-]+T[\d:]+Z", server["created"])
    assert re.fullmatch(r"[\d-]+T[\d:]+\.\d{6}", server["OS-SRV-USG:launched_at"])


def test_a_host_is_up_only_while_a_worker_watches_its_cell(admin, boot):
    watched, unwatched = (boot(admin, host=host) for host in ("cell1-host1", "cell2-host1"))
    enter_worker(databases=["cell1"])
    expected = {watched: "UP", unwatched: "UNKNOWN"}
    listed = compute(admin).get("/servers/detail", status=200).json()["servers"]
    assert {server["id"]: server["host_status"] for server in listed} == expected
    assert {server: show(admin, server)["host_status"] for server in expected} == expected


def test_the_flavor_is_a_link_and_then_a_copy_that_outlives_it(member, boot, flavors):
    server = boot(member)
    flavors["m1.tiny"].delete()
    assert set(show(member, server, "2.46")["flavor"]) == {"id", "links"}
    sizes = {"vcpus": 1, "ram": 512, "disk": 1, "ephemeral": 0, "swap": 0}
    assert show(member, server, "2.47")["flavor"] == {"original_name": "m1.tiny", "extra_specs": {}, **sizes}


def test_the_action_log_names_who_asked_and_outlives_the_server(member, admin, boot):
    server = boot(member)
    request_id = act(admin, server, "os-stop").headers["X-OpenStack-Request-Id"]
    delete(member, server)
    path = f"/servers/{server}/os-instance-actions"
    compute(member, "2.20").get(path, status=404)
    log = compute(member, "2.21").get(path, status=200).json()["instanceActions"]
    assert [(each["action"], each["user_id"]) for each in log] == [
        ("delete", member.user_id),
        ("stop", admin.user_id),
        ("create", member.user_id),
    ]
    page = compute(member).get(f"{path}?limit=1&marker={log[0]['request_id']}", status=200).json()
    assert [each["request_id"] for each in page["instanceActions"]] == [request_id]
    assert request_id in page["links"][0]["href"]

    def event_fields(person, version):
        action = compute(person, version).get(f"{path}/{request_id}", status=200).json()["instanceAction"]
        return "events" in action and set(action["events"][0]) - {
            "event",
            "start_time",
            "finish_time",
            "result",
        }

    assert [event_fields(member, version) for version in ("2.50", "2.51", "2.96")] == [
        False,
        set(),
        {"hostId"},
    ]
    assert event_fields(admin, "2.61") == {"traceback"}
    assert event_fields(admin, "2.84") == {"traceback", "hostId", "host", "details"}
