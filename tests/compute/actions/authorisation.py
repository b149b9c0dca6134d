from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.api.refusals import REFUSED_ACTIONS
from tests.compute.actions.looking import change_host, guest, host_of, neighbour_of
from tests.kit.authorisation import ADMINS, MEMBERS, READERS, scene
from tests.kit.compute import act

ONE = "/servers/{server_id}"


@scene("/compute/v2.1", version="compute 2.96")
def server_actions(member, admin, boot, image, network, set_option):
    server = boot(member, metadata={"role": "web"}, tags=["web"])
    for host in (host_of(server), neighbour_of(server)):
        change_host(admin, host, status="disabled")
    stranded = boot(member)  # In the other cell.
    for host in (host_of(server), neighbour_of(server)):
        change_host(admin, host, status="enabled")
    change_host(admin, neighbour_of(stranded), status="disabled")
    change_host(admin, host_of(stranded), forced_down=True)
    resized, shelved, offloaded, rescued = (boot(member) for _ in range(4))
    act(member, rescued, "rescue", status=200)
    act(member, resized, "resize", {"flavorRef": "2"})
    act(member, offloaded, "shelve")
    set_option(OFFLOAD_AT_ONCE, False)
    act(member, shelved, "shelve")
    return {
        "server_id": server,
        "resized": resized,
        "shelved": shelved,
        "rescued": rescued,
        "offloaded": offloaded,
        "stranded": stranded,
        "refuge": neighbour_of(stranded).name,
        "neighbour": neighbour_of(server).name,
        "image": image,
        "network": network,
        "port_id": guest(server).port_ids[0],
        "key": "role",
        "tag": "web",
        "label": "private",
    }


def case(method, path, allowed, body=None, **options):
    server_actions.case(f"{method} {ONE}{path}", allowed, body, hidden="stranger", **options)


def action(name, allowed, arguments=None, **options):
    case("POST", "/action", allowed, {name: arguments}, **options)


EDITS = {
    "name": "db",
    "description": "A database",
    "hostname": "db",
    "accessIPv4": "192.0.2.1",
    "accessIPv6": "2001:db8::1",
    "OS-DCF:diskConfig": "AUTO",
}
METADATA = {"metadata": {"role": "db"}}

for path in (
    *("/metadata", "/metadata/{key}", "/tags", "/tags/{tag}", "/os-server-password", "/topology"),
    *("/ips", "/ips/{label}", "/os-interface", "/os-interface/{port_id}", "/os-security-groups"),
):
    case("GET", path, READERS)
for path in ("/metadata/{key}", "/tags", "/tags/{tag}", "/os-server-password", "/os-interface/{port_id}"):
    case("DELETE", path, MEMBERS)
for method in ("GET", "POST", "PUT", "DELETE"):
    case(method, "/consoles", READERS, status=400)

case("GET", "/diagnostics", ADMINS)
case("PUT", "", MEMBERS, {"server": EDITS})
case("POST", "/metadata", MEMBERS, METADATA)
case("PUT", "/metadata", MEMBERS, METADATA)
case("PUT", "/metadata/{key}", MEMBERS, {"meta": {"role": "db"}})
case("PUT", "/tags", MEMBERS, {"tags": ["db"]})
case("PUT", "/tags/{tag}", MEMBERS)
case("POST", "/os-interface", MEMBERS, {"interfaceAttachment": {"net_id": "{network}"}})

action("lock", MEMBERS, {"locked_reason": "Audit"})
action("unlock", MEMBERS)
action("os-resetState", ADMINS, {"state": "error"})
action("addSecurityGroup", MEMBERS, {"name": "default"})
action("removeSecurityGroup", MEMBERS, {"name": "default"})
action("injectNetworkInfo", ADMINS)
action(
    "rebuild", MEMBERS, {"imageRef": "{image}", "user_data": "aGk=", "adminPass": "x", **EDITS, **METADATA}
)
action("rescue", MEMBERS, {"rescue_image_ref": "{image}", "adminPass": "x"})
action("unrescue", MEMBERS, server_id="{rescued}")
action("createImage", MEMBERS, {"name": "copy", **METADATA})
action("createBackup", MEMBERS, {"name": "copy", "backup_type": "daily", "rotation": 2})
action("resize", MEMBERS, {"flavorRef": "2"})
action("confirmResize", MEMBERS, server_id="{resized}")
action("revertResize", MEMBERS, server_id="{resized}")
action("migrate", ADMINS)
action("migrate", ADMINS, {"host": "{neighbour}"})
action("evacuate", ADMINS, {"host": "{refuge}", "adminPass": "x"}, server_id="{stranded}")
action("shelve", MEMBERS)
action("shelveOffload", ADMINS, server_id="{shelved}")
action("unshelve", MEMBERS, {"availability_zone": "nova"}, server_id="{offloaded}")
action("unshelve", ADMINS, {"host": "{neighbour}"}, server_id="{offloaded}")
for refused in REFUSED_ACTIONS:
    action(refused, READERS, status=400)
