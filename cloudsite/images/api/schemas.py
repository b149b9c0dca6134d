"""An image's fields, and how a create or a patch sets them. One definition checks requests and is served."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cloudsite.core.errors import BadRequest, Conflict, Forbidden, InvalidField
from cloudsite.core.http import Schema
from cloudsite.core.http.schemas import BOOLEAN, UUID, json_patch, object_of
from cloudsite.core.patches import Change, apply
from cloudsite.images.actions import Attributes
from cloudsite.images.formats import CONTAINER_FORMATS, DISK_FORMATS
from cloudsite.images.models import MemberStatus, Status, Visibility

_NAME = {"type": ["null", "string"], "maxLength": 255}
_AMOUNT = {"type": "integer", "minimum": 0, "maximum": 2**31 - 1}
_TAG = {"type": "string", "maxLength": 255}
_PROPERTY = {"type": "string", "maxLength": 65535}


def _about(description: str, definition: dict[str, Any]) -> dict[str, Any]:
    return {**definition, "description": description}


def _read_only(description: str, *types: str) -> dict[str, Any]:
    return {
        "type": types[0] if len(types) == 1 else list(types),
        "readOnly": True,
        "description": description,
    }


WRITABLE = {
    "name": _about("A name, which need not be unique.", _NAME),
    "owner": _about("The id of the project that owns it.", _NAME),
    "visibility": _about("Who can see it.", {"type": "string", "enum": Visibility.values}),
    "protected": _about("Whether deleting it is refused.", BOOLEAN),
    "os_hidden": _about("Whether lists leave it out by default.", BOOLEAN),
    "disk_format": _about("The disk's format.", {"type": ["null", "string"], "enum": [None, *DISK_FORMATS]}),
    "container_format": _about(
        "What wraps the disk.", {"type": ["null", "string"], "enum": [None, *CONTAINER_FORMATS]}
    ),
    "min_disk": _about("GiB of disk that it needs.", _AMOUNT),
    "min_ram": _about("MiB of RAM that it needs.", _AMOUNT),
    "tags": _about("Labels to filter by.", {"type": "array", "items": _TAG}),
}
READ_ONLY = {
    "status": {**_read_only("Its state.", "string"), "enum": Status.values},
    "size": _read_only("Bytes of data.", "null", "integer"),
    "virtual_size": _read_only("Bytes of disk that a guest sees.", "null", "integer"),
    "checksum": _read_only("The MD5 of its data.", "null", "string"),
    "os_hash_algo": _read_only("The algorithm of os_hash_value.", "null", "string"),
    "os_hash_value": _read_only("The hash of its data.", "null", "string"),
    "created_at": _read_only("When it was created.", "string"),
    "updated_at": _read_only("When it last changed.", "string"),
    "self": _read_only("Its path.", "string"),
    "file": _read_only("The path of its data.", "string"),
    "schema": _read_only("The path of this schema.", "string"),
}
_ID = {"id": _about("Its UUID.", UUID)}

IMAGE = {"name": "image", **object_of(_ID | WRITABLE | READ_ONLY, others=_PROPERTY)}
IMAGES = {
    "name": "images",
    "properties": {
        "images": {"type": "array", "items": IMAGE},
        **{name: {"type": "string"} for name in ("first", "next", "schema")},
    },
}

MEMBER_STATUS = {"type": "string", "enum": MemberStatus.values}
MEMBER = {
    "name": "member",
    "properties": {
        "image_id": _about("The image's UUID.", UUID),
        "member_id": _about("The id of the project that it is shared with.", {"type": "string"}),
        "status": _about("That project's answer.", MEMBER_STATUS),
        **{name: READ_ONLY[name] for name in ("created_at", "updated_at", "schema")},
    },
}
MEMBERS = {
    "name": "members",
    "properties": {"members": {"type": "array", "items": MEMBER}, "schema": {"type": "string"}},
}
IMPORT_METHOD = "glance-direct"
FIELDS = Schema(object_of(_ID | WRITABLE, others=_PROPERTY))
PATCH = json_patch({"type": "string"})
_RESERVED = {"id", "deleted", "deleted_at", "direct_url", "location", "locations", "stores", *READ_ONLY}


def new_attributes(body: Mapping[str, Any], owner: str | None) -> Attributes:
    """`owner` is for a body that names none."""
    for name, value in body.items():
        _check_name(name)
        FIELDS.check({name: value})
    columns: dict[str, Any] = {"owner": owner} | {name: body[name] for name in body if name in WRITABLE}
    return Attributes(**columns, properties={name: body[name] for name in body if name not in WRITABLE})


def from_old_patch(body: Any) -> list[dict[str, Any]]:
    """Version 2.0 follows a draft of JSON Patch, in which an operation is a key: `{"add": "/name"}`."""
    if not (isinstance(body, list) and all(isinstance(each, dict) for each in body)):
        raise InvalidField("patch", "It must be a list of objects.")
    operations = []
    for each in body:
        if len(named := each.keys() & {"add", "remove", "replace"}) != 1:
            raise InvalidField("patch", "Each operation needs just one of add, remove and replace.")
        (op,) = named
        operations.append({key: each[key] for key in each if key != op} | {"op": op, "path": each[op]})
    PATCH.check(operations)
    return operations


def patch(operations: Sequence[Mapping[str, Any]], attributes: Attributes) -> None:
    """Glance shows properties beside the attributes, and has refusals of its own, which come first."""
    changes, existing = [], {*WRITABLE, *attributes.properties}
    for operation in operations:
        change = Change(**operation)
        name = _target(change)
        _check_name(name)
        if change.op != "add" and name not in existing:
            raise Conflict(f"Property {name} does not exist.")
        if change.op != "remove":
            if "value" not in operation:
                raise InvalidField("value", f"The operation {change.op} needs one.")
            FIELDS.check({name: change.value})
            existing.add(name)
        elif name in WRITABLE:
            raise Forbidden(f"Property {name} may not be removed.")
        else:
            existing.remove(name)
        changes.append(change if name in WRITABLE else replace(change, path=f"/properties{change.path}"))
    vars(attributes).update(apply(vars(attributes), changes))


def _target(change: Change) -> str:
    if not change.path.startswith("/"):
        raise InvalidField("path", "It must start with a slash.")
    if change.field == "locations":
        raise BadRequest("Cloudsite keeps images in its own store, and takes no locations. Upload the data.")
    if len(change.keys) > 1:
        raise InvalidField("path", "It must name a whole attribute or property, such as /tags.")
    return change.field


def _check_name(name: str) -> None:
    if not 0 < len(name) <= 255:
        raise InvalidField(name[:64] or "body", "A property's name has from 1 to 255 characters.")
    if name in _RESERVED or name.startswith("os_glance"):
        raise Forbidden(f"Attribute '{name}' is read-only.")
