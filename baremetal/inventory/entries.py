"""From a record's cells, however they are spelled, to a node's fields."""

import dataclasses
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urlsplit

from baremetal import fields
from baremetal.drivers.ipmi_access import PORT as IPMI_PORT
from baremetal.inventory import columns, exports, values
from baremetal.inventory.exports import Export
from baremetal.inventory.records import Record, tidy

_COUNTS = ("cpus", "memory_mb", "local_gb")
_DRIVERS_WITH_BMC = ("redfish", "ipmi")


@dataclass(frozen=True, slots=True)
class Entry:
    """What a file says of one node. What it leaves blank is absent here."""

    line: int
    fields: dict[str, Any]
    traits: list[str] | None
    mac_addresses: list[str]
    port_details: Mapping[str, Mapping[str, object]] = dataclasses.field(default_factory=dict)
    fields_on_ipmi: dict[str, Any] | None = None
    """For a node that has the driver `ipmi` already, if the file names no driver."""
    may_be_no_server: bool = False


class BadRecord(ValueError):
    def __init__(self, faults: list[str], rest: Entry) -> None:
        super().__init__(" ".join(faults))
        self.rest = rest
        """What could be read of it."""


def entry(record: Record, ignore: Collection[str], export: Export | None = None) -> Entry:
    """Raises a `BadRecord` that says all that is wrong with the record."""
    node: dict[str, Any] = {}
    faults = [record.fault] if record.fault else []
    for heading, given in record.cells:
        if columns.is_ignored(heading, ignore):
            continue
        if (ours := export.meaning(heading) if export else heading) is None:
            continue
        if columns.place_of(ours) is None:
            faults.append(columns.unknown(heading))
            continue
        try:
            _read_cell(node, *(export.rewrite(ours, given) if export else (ours, given)))
        except ValueError as error:
            faults.append(f"{tidy(heading)}: {error}")
    ports, traits, bmc = node.pop(columns.PORTS, {}), node.pop("traits", None), node.pop(columns.BMC, {})
    driver_info = node.get("driver_info", {})
    bmc = exports.vendor_login(driver_info) | bmc
    by_keys = None if "address" in bmc else _driver_by_keys(driver_info)
    has_bmc = "address" in bmc or by_keys is not None
    is_server = has_bmc or node.get("driver") == "fake-hardware"
    may_be_no_server = bool(export and export.lists_other_devices and not is_server)
    is_known = node.keys() & {"name", "uuid"} or (export and not export.needs_names and (ports or has_bmc))
    if not (is_known or faults or may_be_no_server):
        faults.append("It needs a name or a UUID, so that a second import can recognise it.")
    on_ipmi = None
    try:
        if driver := node.get("driver") or by_keys:
            node = _with_bmc(node, bmc, driver)
        elif bmc:
            with suppress(ValueError):
                on_ipmi = _with_bmc(node, bmc, "ipmi")
            node = _with_bmc(node, bmc, "redfish")
            if "address" not in bmc:
                del node["driver"]
    except ValueError as error:
        faults.append(str(error))
    found = Entry(record.line, node, traits, list(ports), ports, on_ipmi, may_be_no_server)
    if faults:
        raise BadRecord(faults, found)
    return found


def _read_cell(node: dict[str, Any], heading: str, value: object) -> None:
    field, key = cast(columns.Place, columns.place_of(heading))
    if values.is_blank(value, secret="password" in (key or "")):
        return
    if field == columns.PORTS:
        node.setdefault(field, {}).update(values.ports(value))
    elif key:
        _put(node.setdefault(field, {}), key, _inner_value(field, key, values.text(value, key)))
    elif field in columns.OBJECTS:
        given = values.mapping(value)
        for inner, item in exports.flat_driver_info(given) if field == "driver_info" else given.items():
            if not values.is_blank(item, secret="password" in inner):
                _put(node.setdefault(field, {}), inner, _inner_value(field, inner, item))
    else:
        _put(node, field, _outer_value(field, value))


def _driver_by_keys(driver_info: Mapping[str, object]) -> str | None:
    return next((name for name in _DRIVERS_WITH_BMC if f"{name}_address" in driver_info), None)


def _with_bmc(node: Mapping[str, Any], bmc: Mapping[str, str], driver: str) -> dict[str, Any]:
    prefix = "ipmi" if driver == "ipmi" else "redfish"
    info, bmc = dict(node.get("driver_info", {})), dict(bmc)
    if prefix == "redfish" and (port := bmc.pop("port", None)):
        bmc["address"] = _with_port(bmc.get("address"), port)
    for key, value in bmc.items():
        _put(info, f"{prefix}_{key}", values.text(value, key))
    return {**node, "driver": driver} | ({"driver_info": info} if info else {})


def _with_port(address: str | None, port: str) -> str:
    if not address or not port.isdecimal():
        raise ValueError("A BMC's port must be a number, with its address beside it.")
    if int(port) == IPMI_PORT:
        raise ValueError(f"Port {port} is IPMI's, and this node's driver is redfish. Change one of the two.")
    parts = urlsplit(address if "://" in address else f"//{address}")
    host = parts.netloc.removesuffix(f":{port}")
    return parts._replace(netloc=f"{host}:{port}").geturl().removeprefix("//")


def _put(target: dict[str, Any], key: str, value: object) -> None:
    if target.setdefault(key, value) != value:
        raise ValueError(f"It gives {key} a second, different value.")


def _outer_value(field: str, value: object) -> object:
    if field == "traits":
        return values.traits(value)
    if field == "uuid":
        return fields.uuid(values.text(value).strip("{}"))
    if field == "driver":
        return exports.driver_for(values.text(value).lower())
    return values.text(value).lower() if field.endswith("_interface") else values.text(value)


def _inner_value(field: str, key: str, value: object) -> object:
    if field == "properties" and key in _COUNTS:
        return values.whole_number(value)
    if key == "redfish_verify_ca" and not values.text(value).startswith("/"):
        return fields.boolean(values.text(value))
    return values.text(value, key) if field == columns.BMC or key.startswith(("redfish_", "ipmi_")) else value
