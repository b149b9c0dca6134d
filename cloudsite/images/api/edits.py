"""Turn the body of a create, or a JSON patch, into an image's attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

from cloudsite.core.errors import BadRequest, Conflict, Forbidden, InvalidField
from cloudsite.core.patches import Change
from cloudsite.images.actions import Attributes
from cloudsite.images.api import schemas

_RESERVED = {
    "id",
    "deleted",
    "deleted_at",
    "direct_url",
    "location",
    "locations",
    "stores",
    *schemas.READ_ONLY,
}


def assign(attributes: Attributes, name: str, value: Any) -> None:
    _check_name(name)
    schemas.FIELDS.check({name: value})
    if name in schemas.WRITABLE:
        setattr(attributes, name, value)
    else:
        attributes.properties[name] = value


def patch(operations: Sequence[Mapping[str, Any]], attributes: Attributes) -> None:
    for operation in operations:
        change = Change(**operation)
        name, verb = _target(change), change.op
        _check_name(name)
        if verb != "add" and name not in schemas.WRITABLE and name not in attributes.properties:
            raise Conflict(f"Property {name} does not exist.")
        if verb != "remove":
            if "value" not in operation:
                raise InvalidField("value", f"The operation {verb} needs one.")
            assign(attributes, name, change.value)
        elif name in schemas.WRITABLE:
            raise Forbidden(f"Property {name} may not be removed.")
        else:
            del attributes.properties[name]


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
