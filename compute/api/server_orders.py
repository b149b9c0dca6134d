"""Read the body of `POST /servers`. Update and rebuild share its kinds of value."""

import base64
import binascii
import uuid
from collections.abc import Mapping, Sequence
from ipaddress import ip_address
from typing import Any, cast

from cloudsite.core.errors import BadRequest, InvalidField
from cloudsite.core.http import Schema, Version
from cloudsite.core.http.parameters import BOOLEAN, INTEGER, NAME, TEXT, as_boolean, as_integer, nullable
from cloudsite.core.http.schemas import UUID, formats, object_of, wrapped
from cloudsite.network.service import NetworkRequest
from compute import versions
from compute.actions import block_devices
from compute.actions.boot import Order
from compute.actions.editing import Edits
from compute.api.parameters import HOST_NAME, metadata_of

_LABEL = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"

FLAVOR_REFERENCE = {"type": ["string", "integer"], "minLength": 1, "maxLength": 1024}
BASE64 = {"type": "string", "format": "base64", "maxLength": 65535}
METADATA = metadata_of(TEXT)
DESCRIPTION = {**nullable(TEXT), "pattern": "^[^\\x00-\\x1f\\x7f-\\x9f]*$"}
TAG = {"type": "string", "minLength": 1, "maxLength": 60, "pattern": "^[^,/]*$"}
TAGS = {"type": "array", "items": TAG, "maxItems": 50}
PERSONALITY = {"type": "array", "items": object_of({"path": TEXT, "contents": BASE64}, "path", "contents")}
ACCESS_AND_DISK = {
    "accessIPv4": {"type": "string", "format": "ipv4"},
    "accessIPv6": {"type": "string", "format": "ipv6", "maxLength": 45},
    "OS-DCF:diskConfig": {"type": "string", "enum": ["AUTO", "MANUAL"]},
}

_SERVER_IDS = {"type": ["array", "string"], "items": UUID, "format": "uuid", "maxItems": 1000}
_HINTS = object_of({"group": UUID, "same_host": _SERVER_IDS, "different_host": _SERVER_IDS})
_LEGACY_DEVICE = (
    *("device_name", "volume_id", "snapshot_id", "volume_size"),
    *("virtual_name", "delete_on_termination", "no_device"),
)


@formats.checks("base64", raises=(binascii.Error, ValueError))
def _is_base64(value: object) -> bool:
    if isinstance(value, str):
        base64.b64decode("".join(value.split()), validate=True)
    return True


def hostname(version: Version) -> dict[str, Any]:
    pattern = f"^{_LABEL}(\\.{_LABEL})*$" if version >= versions.FQDN_HOSTNAME else f"^{_LABEL}$"
    return {"type": "string", "minLength": 2, "maxLength": 255, "pattern": pattern}


def _networks(version: Version) -> dict[str, Any]:
    item = {"uuid": TEXT, "port": nullable(UUID), "fixed_ip": TEXT}
    if version >= versions.DEVICE_TAGS:
        item["tag"] = TAG
    if version < versions.AUTO_NETWORKS:
        return {"type": "array", "items": object_of(item)}
    return {
        "type": ["array", "string"],
        "items": object_of(item | {"uuid": UUID}),
        "pattern": "^(auto|none)$",
    }


def _device(version: Version) -> list[str]:
    fields = [*_LEGACY_DEVICE, "source_type", "destination_type", "uuid", "image_id", "boot_index"]
    fields += ["guest_format", "device_type", "disk_bus"]
    later = {"tag": versions.DEVICE_TAGS, "volume_type": versions.VOLUME_TYPE_AT_BOOT}
    return fields + [name for name, since in later.items() if version >= since]


def _devices(fields: Sequence[str]) -> dict[str, Any]:
    """`block_devices` checks the values, since an image's property has such entries too."""
    value = {"type": ["string", "integer", "boolean", "null"]}
    return {"type": "array", "items": object_of(dict.fromkeys(fields, value)), "maxItems": 1000}


def _create(version: Version) -> dict[str, Any]:
    properties: dict[str, Any] = {
        "name": NAME,
        "imageRef": TEXT,
        "flavorRef": FLAVOR_REFERENCE,
        "adminPass": TEXT,
        "metadata": METADATA,
        "networks": _networks(version),
        "availability_zone": NAME,
        "block_device_mapping": _devices(_LEGACY_DEVICE),
        "block_device_mapping_v2": _devices(_device(version)),
        "config_drive": BOOLEAN,
        "key_name": NAME,
        "min_count": INTEGER,
        "max_count": INTEGER,
        "return_reservation_id": BOOLEAN,
        "security_groups": {"type": "array", "items": object_of({"name": NAME}), "maxItems": 100},
        "user_data": BASE64,
        **ACCESS_AND_DISK,
    }
    if version < versions.NO_PERSONALITY:
        properties["personality"] = PERSONALITY
    for since, name, definition in (
        (versions.SERVER_DESCRIPTION, "description", DESCRIPTION),
        (versions.TAGS_AT_BOOT, "tags", TAGS),
        (versions.TRUSTED_CERTIFICATES, "trusted_image_certificates", {"type": ["array", "null"]}),
        (versions.REQUESTED_HOST, "host", HOST_NAME),
        (versions.REQUESTED_HOST, "hypervisor_hostname", HOST_NAME),
        (versions.SERVER_HOSTNAME, "hostname", hostname(version)),
    ):
        if version >= since:
            properties[name] = definition
    required = ["name", "flavorRef", *(["networks"] if version >= versions.AUTO_NETWORKS else [])]
    parts = {"os:scheduler_hints": _HINTS, "OS-SCH-HNT:scheduler_hints": _HINTS}
    return object_of({"server": object_of(properties, *required), **parts}, "server")


def editable(version: Version) -> dict[str, Any]:
    """The properties that both an update and a rebuild may change."""
    properties: dict[str, Any] = {"name": NAME, **ACCESS_AND_DISK}
    if version >= versions.SERVER_DESCRIPTION:
        properties["description"] = DESCRIPTION
    if version >= versions.SERVER_HOSTNAME:
        properties["hostname"] = hostname(version)
    return properties


CREATE = Schema(_create)
UPDATE = Schema(lambda version: wrapped("server", object_of(editable(version))))


def edits_from(server: Mapping[str, Any]) -> Edits:
    edits = cast(Edits, {key: server[key] for key in ("name", "description", "hostname") if key in server})
    if "accessIPv4" in server:
        edits["access_ipv4"] = address(server["accessIPv4"])
    if "accessIPv6" in server:
        edits["access_ipv6"] = address(server["accessIPv6"])
    if "OS-DCF:diskConfig" in server:
        edits["auto_disk_config"] = server["OS-DCF:diskConfig"] == "AUTO"
    return edits


def order_from(body: Mapping[str, Any]) -> Order:
    """`body` has passed `CREATE`."""
    server = body["server"]
    refuse_certificates(server)
    min_count = as_integer("min_count", server.get("min_count", 1), minimum=1)
    zone, forced_host = _zone_and_host(server.get("availability_zone"))
    hints = body.get("os:scheduler_hints") or body.get("OS-SCH-HNT:scheduler_hints") or {}
    return Order(
        name=server["name"],
        image_id=server.get("imageRef", ""),
        block_devices=_block_devices(server),
        flavor_id=flavor_id(server["flavorRef"]),
        networks=_network_requests(server.get("networks")),
        security_groups=[group["name"] for group in server.get("security_groups", ()) if "name" in group],
        min_count=min_count,
        max_count=as_integer("max_count", server.get("max_count", min_count), minimum=1),
        zone=zone,
        host=_host(server, forced_host),
        host_is_forced=forced_host is not None,
        group_id=hints.get("group"),
        hints=_hints(hints),
        key_name=server.get("key_name"),
        admin_password=server.get("adminPass"),
        hostname=server.get("hostname"),
        description=server.get("description"),
        metadata=server.get("metadata", {}),
        tags=server.get("tags", ()),
        user_data=user_data(server.get("user_data")),
        files=files(server),
        config_drive=as_boolean(server.get("config_drive")),
        auto_disk_config=server.get("OS-DCF:diskConfig") == "AUTO",
        access_ipv4=address(server.get("accessIPv4")),
        access_ipv6=address(server.get("accessIPv6")),
    )


def flavor_id(reference: str | int) -> str:
    """From an id, or a link to the flavor."""
    return str(reference).rpartition("/")[2]


def user_data(text: str | None) -> str | None:
    return "".join(text.split()) or None if text else None


def files(server: Mapping[str, Any]) -> dict[str, str]:
    return {file["path"]: "".join(file["contents"].split()) for file in server.get("personality", ())}


def address(text: str | None) -> str:
    return str(ip_address(text)) if text else ""


def refuse_certificates(server: Mapping[str, Any]) -> None:
    if server.get("trusted_image_certificates") is not None:
        reason = "Cloudsite has no key manager service (Barbican) to hold certificates."
        raise InvalidField("trusted_image_certificates", reason)


def _block_devices(server: Mapping[str, Any]) -> list[block_devices.BlockDevice]:
    legacy, entries = server.get("block_device_mapping", ()), server.get("block_device_mapping_v2", ())
    if legacy and entries:
        raise BadRequest("Using different block_device_mapping syntaxes is not allowed in the same request.")
    if not (legacy or entries or server.get("imageRef")):
        raise BadRequest("Missing imageRef attribute")
    has_image = bool(server.get("imageRef"))
    return [
        *(block_devices.parse_legacy(each, has_image=has_image) for each in legacy),
        *map(block_devices.parse, entries),
    ]


def _network_requests(networks: Any) -> Any:
    if not isinstance(networks, list):
        return networks
    if any("tag" in each for each in networks):
        raise InvalidField("networks", "Cloudsite does not pass device tags to guests. Leave out the tag.")
    return [NetworkRequest(each.get("uuid"), each.get("fixed_ip"), each.get("port")) for each in networks]


def _zone_and_host(text: str | None) -> tuple[str | None, str | None]:
    """From `zone`, `zone:host`, `zone:host:node` or `zone::node`. A host has one node, of its own name."""
    zone, *names = (text or "").split(":")
    if len(names) > 2 or len(hosts := set(filter(None, names))) > 1:
        raise InvalidField("availability_zone", "It must be a zone, or zone:host.")
    return zone or None, next(iter(hosts), None)


def _host(server: Mapping[str, Any], forced: str | None) -> str | None:
    named = {server[key] for key in ("host", "hypervisor_hostname") if key in server}
    if named and forced:
        raise BadRequest(
            "One mechanism with host and/or hypervisor_hostname and another with zone:host:node."
        )
    if len(named) > 1:
        raise InvalidField("hypervisor_hostname", "A host's hypervisor has the same name as the host.")
    return next(iter(named), forced)


def _hints(hints: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: [str(uuid.UUID(each)) for each in ([servers] if isinstance(servers, str) else servers)]
        for name, servers in hints.items()
        if name != "group"
    }
