"""Read the body of `POST /servers`. Update and rebuild share its kinds of value."""

import base64
import binascii
import uuid
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any, cast

from cloudsite.core.errors import BadRequest, InvalidField
from cloudsite.core.http import Schema, Version
from cloudsite.core.http.schemas import UUID, formats, object_of, wrapped
from cloudsite.network.service import NetworkRequest
from compute import versions
from compute.actions.boot import Order
from compute.actions.editing import Edits
from compute.api.parameters import (
    BOOLEAN,
    HOST_NAME,
    INTEGER,
    NAME,
    TEXT,
    as_boolean,
    as_integer,
    metadata_of,
    nullable,
)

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
_NO_VOLUMES = "Cloudsite has no block storage service (Cinder), so a server's disks are those of its flavor."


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


def _create(version: Version) -> dict[str, Any]:
    properties: dict[str, Any] = {
        "name": NAME,
        "imageRef": TEXT,
        "flavorRef": FLAVOR_REFERENCE,
        "adminPass": TEXT,
        "metadata": METADATA,
        "networks": _networks(version),
        "availability_zone": NAME,
        "block_device_mapping": {"type": "array", "items": {"type": "object"}},
        "block_device_mapping_v2": {"type": "array", "items": {"type": "object"}},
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
        image_id=_image(server),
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


def _image(server: Mapping[str, Any]) -> str:
    """The CLI names the image a second time, as a local boot disk. Any other block device is refused."""
    if server.get("block_device_mapping"):
        raise InvalidField("block_device_mapping", _NO_VOLUMES)
    image = server.get("imageRef")
    for index, device in enumerate(server.get("block_device_mapping_v2", ())):
        is_local = device.get("destination_type", "local") == "local" and not device.get("volume_size")
        is_boot_image = device.get("source_type") == "image" and str(device.get("boot_index")) == "0"
        if index or not (is_local and is_boot_image) or device.get("tag"):
            raise InvalidField("block_device_mapping_v2", _NO_VOLUMES)
        if device.get("uuid") != image:
            raise InvalidField("block_device_mapping_v2", "The boot disk's image must be that of imageRef.")
    if not image:
        raise BadRequest("Missing imageRef attribute")
    return str(image)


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
