"""From a record's cells, however they are spelled, to a node's fields."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

from baremetal import fields
from baremetal.inventory import columns, exports, values
from baremetal.inventory.exports import Export
from baremetal.inventory.records import Record, tidy

_COUNTS = ("cpus", "memory_mb", "local_gb")
_BMC_KEYS = ("redfish_address", "redfish_system_id", "ipmi_address", "ipmi_port")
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
    """NetBox also lists switches and the like, which have no BMC."""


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
    is_known = node.keys() & {"name", "uuid"} or (export is exports.TRIPLEO and (ports or "address" in bmc))
    if not (is_known or faults):
        faults.append("It needs a name or a UUID, so that a second import can recognise it.")
    on_ipmi = None
    try:
        if driver := node.get("driver") or _driver_by_keys(node.get("driver_info", {})):
            node = _with_bmc(node, bmc, driver)
        elif bmc:
            node, on_ipmi = _with_bmc(node, bmc, "redfish"), _with_bmc(node, bmc, "ipmi")
            if "address" not in bmc:
                del node["driver"]
    except ValueError as error:
        faults.append(str(error))
    may_be_no_server = export is exports.NETBOX and "driver" not in node
    found = Entry(record.line, node, traits, list(ports), ports, on_ipmi, may_be_no_server)
    if faults:
        raise BadRecord(faults, found)
    return found


def bmc_of(driver_info: Mapping[str, object]) -> dict[str, str]:
    """The keys that tell one machine's BMC from another's."""
    return {key: str(driver_info[key]) for key in _BMC_KEYS if driver_info.get(key)}


def _read_cell(node: dict[str, Any], heading: str, value: object) -> None:
    field, key = cast(columns.Place, columns.place_of(heading))
    if values.is_blank(value, secret="password" in (key or "")):
        return
    if field == columns.PORTS:
        node.setdefault(field, {}).update(values.ports(value))
    elif key:
        _put(node.setdefault(field, {}), key, _inner_value(field, key, values.text(value, key)))
    elif field in columns.OBJECTS:
        for (outer, inner), item in _keys_of(field, values.mapping(value)):
            if item is not None and not (inner in _COUNTS and values.is_blank(item, secret=False)):
                _put(node.setdefault(outer, {}), inner, _inner_value(outer, inner, item))
    else:
        _put(node, field, _outer_value(field, value))


def _keys_of(field: str, given: Mapping[str, object]) -> Iterator[tuple[tuple[str, str], object]]:
    for key, item in exports.keys_of(field, given):
        yield (field, key), item
        if field == "driver_info" and (part := exports.bmc_key(key)):
            yield (columns.BMC, part), item


def _driver_by_keys(driver_info: Mapping[str, object]) -> str | None:
    return next((name for name in _DRIVERS_WITH_BMC if f"{name}_address" in driver_info), None)


def _with_bmc(node: Mapping[str, Any], bmc: Mapping[str, str], driver: str) -> dict[str, Any]:
    prefix = "ipmi" if driver == "ipmi" else "redfish"
    info, bmc = dict(node.get("driver_info", {})), dict(bmc)
    if prefix == "redfish" and (port := bmc.pop("port", None)):
        if "address" not in bmc:
            raise ValueError("A BMC's port needs its address beside it.")
        bmc["address"] = f"{bmc['address'].rstrip('/').removesuffix(f':{port}')}:{port}"
    for key, value in bmc.items():
        _put(info, f"{prefix}_{key}", value)
    return {**node, "driver": driver} | ({"driver_info": info} if info else {})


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
