"""The shapes of request bodies and query strings, by microversion."""

from typing import Any

from cloudsite.core.http import Schema, Version
from cloudsite.core.http.schemas import UUID, object_of, wrapped
from placement import versions as v
from placement.solver.cloud import MAX_AMOUNT

Definition = dict[str, Any]
Features = dict[str, tuple[Version, Definition]]  # each field, and the version that brought it

TEXT = {"type": "string"}
GENERATION = {"type": "integer"}
IDENTIFIER = {"type": "string", "minLength": 1, "maxLength": 255}
CUSTOM_NAME = {"type": "string", "pattern": "^CUSTOM_[A-Z0-9_]+$", "maxLength": 255}

_CAPITALS = "^[A-Z0-9_]+$"
_UUID_KEY = "^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\\Z"
_MAX_RATIO = 3.40282e38
_MOST_ITEMS = 10_000


def _keyed(pattern: str, value: Definition, *, at_least: int = 0) -> Definition:
    size = {"minProperties": at_least, "maxProperties": _MOST_ITEMS}
    return {"type": "object", **size, "patternProperties": {pattern: value}, "additionalProperties": False}


def _list_of(item: Definition, *, at_least: int = 0) -> Definition:
    return {"type": "array", "minItems": at_least, "maxItems": _MOST_ITEMS, "items": item}


def _since(version: Version, features: Features) -> Definition:
    return {name: shape for name, (since, shape) in features.items() if version >= since}


def _count(minimum: int) -> Definition:
    return {"type": "integer", "minimum": minimum, "maximum": MAX_AMOUNT}


def _provider(version: Version, **more: Definition) -> Definition:
    parent = {"type": ["string", "null"], "format": "uuid"}
    fields = _since(version, {"parent_provider_uuid": (v.PROVIDER_TREES, parent)})
    return object_of({"name": {"type": "string", "maxLength": 200}, **fields, **more}, "name")


CREATE_PROVIDER = Schema(lambda version: _provider(version, uuid=UUID))
UPDATE_PROVIDER = Schema(_provider)

_STOCK = {
    "resource_provider_generation": GENERATION,
    "total": _count(1),
    "reserved": _count(0),
    "min_unit": _count(1),
    "max_unit": _count(1),
    "step_size": _count(1),
    "allocation_ratio": {"type": "number", "minimum": 0, "maximum": _MAX_RATIO},
}


def _with_generation(name: str, shape: Definition) -> Definition:
    fields = {"resource_provider_generation": GENERATION, name: shape}
    return object_of(fields, *fields)


_INVENTORIES = _with_generation("inventories", _keyed(_CAPITALS, object_of(_STOCK, "total")))

ADD_INVENTORY = Schema(
    object_of({**_STOCK, "resource_class": {**IDENTIFIER, "pattern": _CAPITALS}}, "total", "resource_class")
)
UPDATE_INVENTORY = Schema(object_of(_STOCK, "total", "resource_provider_generation"))
SET_INVENTORIES = Schema(_INVENTORIES)

_AGGREGATES = _list_of(UUID)
SET_AGGREGATES = Schema(
    lambda version: (
        _with_generation("aggregates", _AGGREGATES) if version >= v.AGGREGATE_GENERATIONS else _AGGREGATES
    )
)
SET_TRAITS = Schema(_with_generation("traits", _list_of(IDENTIFIER)))
RESOURCE_CLASS = Schema(wrapped("name", CUSTOM_NAME))

_RESOURCES = _keyed(_CAPITALS, {"type": "integer", "minimum": 1}, at_least=1)


def _claim(version: Version, *, may_be_empty: bool) -> Definition:
    if version >= v.ALLOCATIONS_BY_PROVIDER:
        share = object_of({"generation": GENERATION, "resources": _RESOURCES}, "resources")
        allocations = _keyed(_UUID_KEY, share, at_least=0 if may_be_empty else 1)
    else:
        fields = {"resource_provider": wrapped("uuid", UUID), "resources": _RESOURCES}
        allocations = _list_of(object_of(fields, *fields), at_least=1)
    required = _since(
        version,
        {
            "allocations": (v.BASE, allocations),
            "project_id": (v.ALLOCATION_OWNER, IDENTIFIER),
            "user_id": (v.ALLOCATION_OWNER, IDENTIFIER),
            "consumer_generation": (v.CONSUMER_GENERATIONS, {"type": ["integer", "null"]}),
            "consumer_type": (v.CONSUMER_TYPES, {**IDENTIFIER, "pattern": _CAPITALS}),
        },
    )
    # Allowed so that a candidate can be sent back whole.
    mappings = _keyed("^[a-zA-Z0-9_-]{0,64}$", _list_of(UUID, at_least=1), at_least=1)
    return object_of(required | _since(version, {"mappings": (v.MAPPINGS, mappings)}), *required)


def _claims(version: Version, at_least: int) -> Definition:
    return _keyed(_UUID_KEY, _claim(version, may_be_empty=True), at_least=at_least)


def _reshape(version: Version) -> Definition:
    fields = {"inventories": _keyed(_UUID_KEY, _INVENTORIES, at_least=1), "allocations": _claims(version, 0)}
    return object_of(fields, *fields)


SET_ALLOCATIONS = Schema(lambda version: _claim(version, may_be_empty=version >= v.CONSUMER_GENERATIONS))
SET_MANY_ALLOCATIONS = Schema(lambda version: _claims(version, 1))
RESHAPE = Schema(_reshape)


def _provider_filters(version: Version) -> Definition:
    filters = {
        "name": (v.BASE, TEXT),
        "uuid": (v.BASE, UUID),
        "member_of": (v.PROVIDERS_BY_AGGREGATE, TEXT),
        "resources": (v.PROVIDERS_BY_RESOURCES, TEXT),
        "in_tree": (v.PROVIDER_TREES, UUID),
        "required": (v.PROVIDERS_BY_TRAIT, TEXT),
    }
    return object_of(_since(version, filters))


def _candidate_filters(version: Version) -> Definition:
    of_group: Features = {
        "resources": (v.CANDIDATES, TEXT),
        "required": (v.CANDIDATES_BY_TRAIT, TEXT),
        "member_of": (v.CANDIDATES_BY_AGGREGATE, TEXT),
        "in_tree": (v.CANDIDATES_IN_TREE, TEXT),
    }
    of_request: Features = {
        "limit": (v.CANDIDATE_LIMIT, {"type": "string", "pattern": "^[1-9][0-9]*$", "maxLength": 20}),
        "group_policy": (v.GRANULAR_GROUPS, {"type": "string", "enum": ["none", "isolate"]}),
        "root_required": (v.ROOT_REQUIRED, TEXT),
        "same_subtree": (v.SAME_SUBTREE, TEXT),
    }
    if version < v.GRANULAR_GROUPS:
        return object_of(_since(version, of_group | of_request), "resources")
    suffix = "[a-zA-Z0-9_-]{1,64}" if version >= v.NAMED_GROUPS else "[1-9][0-9]*"
    patterns = {f"^{name}({suffix})?$": TEXT for name in _since(version, of_group)}
    return {**object_of(_since(version, of_request)), "patternProperties": patterns}


def _usage_filters(version: Version) -> Definition:
    kind = {**IDENTIFIER, "pattern": "^([A-Z0-9_]+|all|unknown)$"}
    typed = _since(version, {"consumer_type": (v.CONSUMER_TYPES, kind)})
    return object_of({"project_id": IDENTIFIER, "user_id": IDENTIFIER, **typed}, "project_id")


PROVIDER_FILTERS = Schema(_provider_filters)
CANDIDATE_FILTERS = Schema(_candidate_filters)
USAGE_FILTERS = Schema(_usage_filters)
TRAIT_FILTERS = Schema(object_of({"name": TEXT, "associated": TEXT}))
