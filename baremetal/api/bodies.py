"""The shapes of request bodies. The actions check the values in them."""

from typing import Any

from baremetal.api.resources import Resource
from baremetal.api.service import needs
from baremetal.fields import Form
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Schema
from cloudsite.core.http.schemas import json_patch, object_of
from cloudsite.core.patches import Change

OBJECT = Schema({"type": "object"})
PATCH = json_patch({"type": "string", "pattern": "^/"})


def described(form: Form) -> Schema:
    """For the OpenAPI document."""
    required = (name for name, field in form.fields.items() if field.required)
    return Schema(
        object_of({name: {"type": field.json_type} for name, field in form.fields.items()}, *required)
    )


def new(request: ApiRequest, resource: Resource) -> dict[str, Any]:
    """The fields of something to create."""
    given: dict[str, Any] = request.json(OBJECT)
    for name in given.keys() & resource.fields.keys():
        needs(request, resource.fields[name], f"The field {name}")
    return given


def patch(request: ApiRequest, resource: Resource) -> list[Change]:
    changes = []
    for entry in request.json(PATCH):
        change = Change(**entry)
        if change.op != "remove" and "value" not in entry:
            raise InvalidField("value", f"It is required to {change.op} {change.path[:200]}.")
        if change.field in resource.fields:
            needs(request, resource.fields[change.field], f"The field {change.field}")
        changes.append(change)
    return changes
