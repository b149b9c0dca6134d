from django.urls import include, re_path

from baremetal import versions
from baremetal.api import agents, allocations, conductors, node_states, nodes, parts, vifs
from baremetal.api.absent import Absent, AbsentList, Feature
from baremetal.api.service import BAREMETAL, V1, Root
from cloudsite.core.http import fallback
from cloudsite.core.http.routes import json_route as route

_VOLUMES = "booting a node from a volume"
_PASSTHRU = "vendor passthru"
_ABSENT = {
    "nodes/{node}/bios": Feature("BIOS settings", versions.BIOS),
    "nodes/{node}/bios/{name}": Feature("BIOS settings", versions.BIOS),
    "nodes/{node}/vendor_passthru": Feature(_PASSTHRU, versions.BASE),
    "nodes/{node}/vendor_passthru/methods": Feature(_PASSTHRU, versions.BASE, {}),
    "drivers/{driver}/vendor_passthru": Feature(_PASSTHRU, versions.BASE),
    "drivers/{driver}/vendor_passthru/methods": Feature(_PASSTHRU, versions.BASE, {}),
    **{
        f"{parent}volume/{kind}": Feature(_VOLUMES, versions.VOLUMES, {kind: []})
        for parent in ("", "nodes/{node}/")
        for kind in ("connectors", "targets")
    },
    **dict.fromkeys(("volume", "nodes/{node}/volume"), Feature(_VOLUMES, versions.VOLUMES, {})),
    "deploy_templates": Feature("deploy templates", versions.DEPLOY_TEMPLATES, {"deploy_templates": []}),
    "events": Feature("events from a network service", versions.EVENTS),
}

_RESOURCES = [
    route("allocations", allocations.Allocations),
    route("allocations/{allocation}", allocations.OneAllocation),
    route("nodes", nodes.Nodes),
    route("nodes/detail", nodes.NodeList, detail=True),
    route("nodes/{node}", nodes.OneNode),
    route("nodes/{node}/allocation", allocations.NodeAllocation),
    route("nodes/{node}/maintenance", nodes.Maintenance),
    route("nodes/{node}/traits", nodes.Traits),
    route("nodes/{node}/traits/{trait}", nodes.OneTrait),
    route("nodes/{node}/validate", node_states.Validation),
    route("nodes/{node}/states", node_states.States),
    route("nodes/{node}/states/power", node_states.Power),
    route("nodes/{node}/states/provision", node_states.Provisioning),
    route("nodes/{node}/states/raid", node_states.Raid),
    route("nodes/{node}/states/console", node_states.Console),
    # Ironic answers here too, and Tempest asks.
    route("nodes/states/console/{node}", node_states.ConsoleInfo),
    route("nodes/{node}/management/boot_device", node_states.BootDevice),
    route("nodes/{node}/management/boot_device/supported", node_states.SupportedBootDevices),
    route("nodes/{node}/management/inject_nmi", node_states.Nmi),
    route("nodes/{node}/ports", parts.PortList),
    route("nodes/{node}/ports/detail", parts.PortList, detail=True),
    route("nodes/{node}/portgroups", parts.NodePortgroups),
    route("nodes/{node}/portgroups/detail", parts.NodePortgroups, detail=True),
    route("nodes/{node}/vifs", vifs.Vifs),
    route("nodes/{node}/vifs/{vif}", vifs.OneVif),
    route("ports", parts.Ports),
    route("ports/detail", parts.PortList, detail=True),
    route("ports/{port}", parts.OnePort),
    route("portgroups", parts.Portgroups),
    route("portgroups/detail", parts.PortgroupList, detail=True),
    route("portgroups/{portgroup}", parts.OnePortgroup),
    route("portgroups/{portgroup}/ports", parts.PortgroupPorts),
    route("portgroups/{portgroup}/ports/detail", parts.PortgroupPorts, detail=True),
    route("chassis", parts.AllChassis),
    route("chassis/detail", parts.ChassisList, detail=True),
    route("chassis/{chassis}", parts.OneChassis),
    route("chassis/{chassis}/nodes", nodes.NodeList),
    route("chassis/{chassis}/nodes/detail", nodes.NodeList, detail=True),
    route("conductors", conductors.Conductors),
    route("conductors/{hostname}", conductors.OneConductor),
    route("drivers", conductors.Drivers),
    route("drivers/{driver}", conductors.OneDriver),
    route("drivers/{driver}/properties", conductors.DriverProperties),
    route("drivers/{driver}/raid/logical_disk_properties", conductors.LogicalDiskProperties),
    route("lookup", agents.Lookup),
    route("heartbeat", agents.Heartbeat),
    route("heartbeat/{node}", agents.NodeHeartbeat),
    route("agents/{key}/boot.iso", agents.Iso),
    route("agents/{key}/inventory", agents.Inventory),
    route("agents/{key}/image", agents.Image),
    *(
        route(path, Absent if feature.empty is None else AbsentList, feature=feature)
        for path, feature in _ABSENT.items()
    ),
]

# Bookmark links, and some clients, leave the version out.
_versioned = re_path(r"^baremetal/(?:v1/)?", include(_RESOURCES))
_versioned.template = "baremetal/v1/"  # type: ignore[attr-defined]

urlpatterns = [
    _versioned,
    route("baremetal", Root),
    route("baremetal/v1", V1),
    fallback("baremetal", BAREMETAL),
]
