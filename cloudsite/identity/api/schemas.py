"""The parts that Identity's request bodies share."""

from typing import Any

from cloudsite.core.errors import InvalidField
from cloudsite.core.http.schemas import Definition, Schema, object_of, wrapped
from cloudsite.identity.models import DOMAIN_ID

ID = {"type": "string", "minLength": 1, "maxLength": 64}
NAME = {"type": "string", "minLength": 1, "maxLength": 255}
SECRET = {"type": "string", "maxLength": 4096}
DESCRIPTION = {"type": ["string", "null"], "maxLength": 4096}
IN_THE_DOMAIN = {**ID, "type": ["string", "null"]}
NO_OPTIONS = object_of({})
_ONE_DOMAIN = f"Cloudsite has one domain, {DOMAIN_ID}."
_ONLY_VALUES = {
    "domain_id": (DOMAIN_ID, _ONE_DOMAIN),
    "is_domain": (False, _ONE_DOMAIN),
    "parent_id": (DOMAIN_ID, "Cloudsite does not offer nested projects."),
}


def body_of(key: str, properties: Definition, *required: str, others: bool = False) -> Schema:
    inner = {**object_of(properties, *required, others=others), "maxProperties": 64}
    return Schema(wrapped(key, inner))


def changes(sent: dict[str, Any], key: str, columns: Definition, fixed: Definition) -> dict[str, Any]:
    """The `columns` that were sent. Keystone keeps the fields that it does not know too: the `extra`."""
    for name, (only, reason) in _ONLY_VALUES.items():
        if name in fixed and sent.get(name) not in (only, None):
            raise InvalidField(f"{key}.{name}", reason)
    extra = {name: value for name, value in sent.items() if name not in columns and name not in fixed}
    for name, value in extra.items():
        if name in ("id", "links", "password_expires_at", "federated"):
            raise InvalidField(f"{key}.{name}", "It cannot be set.")
        if len(name) > 255 or len(str(value)) > 4096:
            raise InvalidField(f"{key}.{name[:64]}", "A property's name is at most 255 long, its value 4096.")
    fields = {name: sent[name] for name in columns if name in sent}
    if "description" in fields:
        fields["description"] = fields["description"] or ""
    return fields | {"extra": extra}
