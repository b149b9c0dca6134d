from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, READERS, scene
from tests.kit.compute import act, delete, record


@scene("/compute/v2.1", version="compute 2.96")
def servers(member, boot, image, network, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    server, stopped, deleted = (boot(member) for _ in range(3))
    act(member, stopped, "os-stop")
    delete(member, deleted)
    return {
        "server_id": server,
        "stopped": stopped,
        "deleted": deleted,
        "request_id": record(server).actions.get().request_id,
        "image": image,
        "network": network,
    }


PLAIN = {"name": "web", "imageRef": "{image}", "flavorRef": "1", "networks": [{"uuid": "{network}"}]}
OPTIONAL = {
    "description": "A web server",
    "metadata": {"role": "web"},
    "tags": ["web"],
    "user_data": "aGk=",
    "adminPass": "secret",
    "hostname": "web",
    "availability_zone": "nova",
    "security_groups": [{"name": "default"}],
    "config_drive": True,
    "accessIPv4": "192.0.2.1",
    "accessIPv6": "2001:db8::1",
    "min_count": 1,
    "max_count": 1,
    "block_device_mapping_v2": [{"uuid": "{image}", "source_type": "image", "boot_index": 0}],
}
HINTS = {"os:scheduler_hints": {"different_host": ["{server_id}"]}}
ONE = "/servers/{server_id}"

servers.case("GET /servers?name=web&status=ACTIVE&limit=5&sort_key=display_name&tags=a&ip=10.", EVERYONE)
servers.case("GET /servers?all_tenants=1&host=cell1-host1&uuid={server_id}&launch_index=0", ADMINS)
servers.case("GET /servers/detail?changes-since=2020-01-01&created_at=2020-01-01&power_state=1", EVERYONE)
servers.case("GET /servers/detail?all_tenants=1&marker={server_id}", ADMINS)
servers.case("POST /servers", "admin member stranger", {"server": PLAIN | OPTIONAL, **HINTS})
servers.case("POST /servers", ADMINS, {"server": PLAIN | {"host": "cell1-host1"}})
servers.case(f"GET {ONE}", READERS, hidden="stranger")
servers.case(f"DELETE {ONE}", MEMBERS, hidden="stranger")
servers.case(f"GET {ONE}/os-instance-actions?limit=5&changes-since=2020-01-01", READERS, hidden="stranger")
servers.case(f"GET {ONE}/os-instance-actions/{{request_id}}", READERS, hidden="stranger")
servers.case(f"POST {ONE}/action", MEMBERS, {"os-stop": None}, hidden="stranger")
servers.case(f"POST {ONE}/action", MEMBERS, {"os-start": None}, hidden="stranger", server_id="{stopped}")
servers.case(f"POST {ONE}/action", MEMBERS, {"reboot": {"type": "SOFT"}}, hidden="stranger")
servers.case(f"POST {ONE}/action", MEMBERS, {"restore": None}, hidden="stranger", server_id="{deleted}")
servers.case(f"POST {ONE}/action", MEMBERS, {"forceDelete": None}, hidden="stranger")
