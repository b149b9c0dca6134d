from datetime import UTC, datetime
from uuid import uuid4

from baremetal.actions import parts
from baremetal.store import agents
from cloudsite.core.fleet.models import Process
from cloudsite.core.fleet.release import RELEASE
from tests.baremetal.building import BATCHES, allocate, begin, ironic, make_node
from tests.baremetal.wiring import OTHER_MAC, create, network_of, wired
from tests.kit.agents import upload
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, PUBLIC, READERS, scene

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
EXTRA = [{"op": "add", "path": "/extra/note", "value": "x"}]
OWNERS = {"hidden": "stranger"}
BOOKERS = "admin member stranger"


@scene("/baremetal")
def discovery():
    return {}


discovery.case("GET ", PUBLIC)
discovery.case("GET /v1", PUBLIC)


@scene("/baremetal/v1", version="baremetal 1.60")
def hardware(admin, member):
    caller, owner = admin.caller, member.project_id
    node = make_node("mine", owner=owner, traits=["CUSTOM_A"])
    on_node = {"node_uuid": node.uuid}
    return {
        "node": node.uuid,
        "held": make_node("held", owner=owner, resource_class="held").uuid,
        "allocation": allocate(ironic(member), resource_class="held")["uuid"],
        "port": parts.create_port(caller, {**on_node, "address": "52:54:00:00:00:01"}).uuid,
        "portgroup": parts.create_portgroup(caller, on_node).uuid,
        "chassis": parts.create_chassis(caller, {}).uuid,
        "hostname": _conductor(),
        "driver": "fake-hardware",
        "trait": "CUSTOM_A",
        "name": "anything",
    }


def _conductor():
    Process.objects.create(
        name="conductor",
        incarnation=uuid4(),
        role="worker",
        host="host",
        release=RELEASE,
        kinds=[],
        api_maxima={},
        started_at=LONG_AGO,
        heartbeat_at=LONG_AGO,
    )
    return "conductor"


case = hardware.case

case("GET /nodes?resource_class=gold&limit=5&sort_key=name", EVERYONE)
case("GET /nodes/detail?maintenance=false", EVERYONE)
case(
    "POST /nodes",
    ADMINS,
    {
        "driver": "redfish",
        "name": "new",
        "description": "A node",
        "resource_class": "gold",
        "owner": "someone",
        "chassis_uuid": "{chassis}",
        "driver_info": {"redfish_address": "https://bmc.example"},
        "properties": {"rack": "a"},
        "inspect_interface": "no-inspect",
        "automated_clean": False,
    },
)
case("PATCH /nodes/{node}", MEMBERS, EXTRA, **OWNERS)
case("PATCH /nodes/{node}", ADMINS, [{"op": "add", "path": "/driver_info/a", "value": "b"}], **OWNERS)
case("PATCH /nodes/{node}", ADMINS, [{"op": "add", "path": "/owner", "value": "b"}], **OWNERS)
case("DELETE /nodes/{node}", ADMINS, **OWNERS)
for part in ("", "/traits", "/states", "/states/console", "/ports", "/portgroups", "/vifs"):
    case(f"GET /nodes/{{node}}{part}", READERS, **OWNERS)
case("GET /nodes/{node}/vendor_passthru/methods", READERS, **OWNERS)
case("GET /nodes/states/console/{node}", READERS, **OWNERS)
case("GET /nodes/{node}/management/boot_device", READERS, **OWNERS)
case("GET /nodes/{node}/management/boot_device/supported", READERS, **OWNERS)
case("GET /nodes/{node}/validate", MEMBERS, **OWNERS)
case(
    "PUT /nodes/{node}/management/boot_device", MEMBERS, {"boot_device": "pxe", "persistent": True}, **OWNERS
)
case("PUT /nodes/{node}/management/inject_nmi", ADMINS, **OWNERS)
case("PUT /nodes/{node}/maintenance", MEMBERS, {"reason": "A fan"}, **OWNERS)
case("DELETE /nodes/{node}/maintenance", MEMBERS, **OWNERS)
case("PUT /nodes/{node}/traits", ADMINS, {"traits": ["CUSTOM_B"]}, **OWNERS)
case("DELETE /nodes/{node}/traits", ADMINS, **OWNERS)
case("PUT /nodes/{node}/traits/{trait}", ADMINS, **OWNERS)
case("DELETE /nodes/{node}/traits/{trait}", ADMINS, **OWNERS)
case("PUT /nodes/{node}/states/power", MEMBERS, {"target": "power on", "timeout": 60}, **OWNERS)
case("PUT /nodes/{node}/states/provision", MEMBERS, {"target": "active", "configdrive": "x"}, **OWNERS)
case("PUT /nodes/{node}/states/console", MEMBERS, {"enabled": True}, **OWNERS)
case(
    "PUT /nodes/{node}/states/raid", MEMBERS, {"logical_disks": [{"size_gb": 9, "raid_level": "1"}]}, **OWNERS
)
case("DELETE /nodes/{node}/vifs", MEMBERS, status=400, **OWNERS)
for method in ("POST", "PUT", "PATCH", "DELETE"):
    case(f"{method} /nodes/{{node}}/vendor_passthru", READERS, status=400, **OWNERS)
    case(f"{method} /nodes/{{node}}/vendor_passthru/methods", READERS, status=400, **OWNERS)
case("GET /nodes/{node}/vendor_passthru", READERS, status=400, **OWNERS)

WANTED = {"resource_class": "gold", "traits": ["CUSTOM_A"], "name": "new", "extra": {"a": "b"}}
case("GET /allocations?state=active", EVERYONE)
case("GET /allocations?owner=another", ADMINS)
case("POST /allocations", BOOKERS, WANTED)
case("POST /allocations", ADMINS, {**WANTED, "owner": "another", "candidate_nodes": ["mine"]})
case("GET /allocations/{allocation}", READERS, **OWNERS)
case("PATCH /allocations/{allocation}", MEMBERS, EXTRA, **OWNERS)
case("DELETE /allocations/{allocation}", MEMBERS, **OWNERS)
case("GET /nodes/{node}/allocation", READERS, node="{held}", **OWNERS)
case("DELETE /nodes/{node}/allocation", MEMBERS, node="{held}", **OWNERS)

NEW_PART = {"node_uuid": "{node}", "address": "52:54:00:00:00:02", "extra": {"a": "b"}}
for part, more in (
    ("port", {"physical_network": "a", "pxe_enabled": True}),
    ("portgroup", {"mode": "802.3ad"}),
):
    case(f"GET /{part}s", EVERYONE)
    case(f"GET /{part}s/detail", EVERYONE)
    case(f"POST /{part}s", ADMINS, NEW_PART | more)
    case(f"GET /{part}s/{{{part}}}", READERS, **OWNERS)
    case(f"PATCH /{part}s/{{{part}}}", ADMINS, EXTRA, **OWNERS)
    case(f"DELETE /{part}s/{{{part}}}", ADMINS, **OWNERS)
case("GET /portgroups/{portgroup}/ports", READERS, **OWNERS)

case("POST /chassis", ADMINS, {"description": "A rack"})
case("PATCH /chassis/{chassis}", ADMINS, EXTRA)
case("DELETE /chassis/{chassis}", ADMINS)
for path in (
    *("chassis", "chassis/detail", "chassis/{chassis}", "chassis/{chassis}/nodes"),
    *("conductors", "conductors/{hostname}", "drivers", "drivers/{driver}"),
    *("drivers/{driver}/properties", "drivers/{driver}/raid/logical_disk_properties"),
):
    case(f"GET /{path}", ADMINS)


@scene("/baremetal/v1", version="baremetal 1.62")
def wiring(admin, member):
    network = network_of(admin)
    node, _ = wired(owner=member.project_id)
    parts.create_port(admin.caller, {"node_uuid": node.uuid, "address": OTHER_MAC})
    vif, spare = (create(member, "port", network_id=network) for _ in range(2))
    ironic(member).post(f"/nodes/{node}/vifs", {"id": vif}, status=204)
    return {"node": node.uuid, "vif": vif, "spare": spare}


wiring.case("POST /nodes/{node}/vifs", MEMBERS, {"id": "{spare}"}, **OWNERS)
wiring.case("DELETE /nodes/{node}/vifs/{vif}", MEMBERS, **OWNERS)


@scene("/baremetal/v1", version="baremetal 1.62")
def booted(admin, racked):
    _, node = racked(node={"instance_info": {"image_source": upload(admin)}})
    begin(ironic(admin), node, "active")
    boot = agents.of_node(node.uuid)
    return {"node": str(node.uuid), "key": agents.key_of(boot), "token": agents.token_of(boot)}


INVENTORY = {
    "disks": [{"name": "/dev/sda", "size": 2**40, "serial": "A", "rotational": False}],
    "interfaces": [{"mac_address": OTHER_MAC}],
    "cpu": {"count": 4, "architecture": "x86_64"},
    "memory": {"total": 2**33, "physical_mb": 8192},
    "boot": {"current_boot_mode": "uefi"},
}
booted.case("GET /lookup?node_uuid={node}", PUBLIC)
HEARTBEAT = {"callback_url": "http://127.0.0.1:9", "agent_token": "{token}"}
booted.case("POST /heartbeat/{node}", PUBLIC, HEARTBEAT)
booted.case("POST /heartbeat", PUBLIC, {**HEARTBEAT, "node_ident": "{node}"})
booted.case("POST /agents/{key}/inventory", PUBLIC, {"inventory": INVENTORY})
booted.case("GET /agents/{key}/boot.iso", PUBLIC)
booted.case("GET /agents/{key}/image", PUBLIC)


@scene("/cloudsite/v1/baremetal")
def batches(member):
    return {"batch": member.post(BATCHES, {"resource_class": "gold", "count": 1}, status=201).json()["uuid"]}


SPREAD = {"count": 2, "spread_by": "rack", "max_per_group": 1, "wait_seconds": 5}
batches.case("GET /batches?state=allocating", EVERYONE)
batches.case("POST /batches", BOOKERS, WANTED | SPREAD)
batches.case("GET /batches/{batch}", READERS, **OWNERS)
batches.case("DELETE /batches/{batch}", MEMBERS, **OWNERS)
