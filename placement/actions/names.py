"""Create, rename and delete operators' own traits and resource classes."""

from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller
from placement import policies
from placement.store import names


def ensure_trait(caller: Caller, name: str) -> bool:
    """Returns whether it is new."""
    caller.require(policies.UPDATE_TRAIT)
    return names.ensure(names.TRAIT, name)


def ensure_resource_class(caller: Caller, name: str) -> bool:
    """Returns whether it is new."""
    caller.require(policies.UPDATE_CLASS)
    return names.ensure(names.RESOURCE_CLASS, name)


def create_resource_class(caller: Caller, name: str) -> None:
    caller.require(policies.CREATE_CLASS)
    if not names.ensure(names.RESOURCE_CLASS, name):
        raise Conflict(f"Conflicting resource class already exists: {name}")


def rename_resource_class(caller: Caller, name: str, new_name: str) -> None:
    caller.require(policies.UPDATE_CLASS)
    names.rename_resource_class(name, new_name)


def delete_resource_class(caller: Caller, name: str) -> None:
    caller.require(policies.DELETE_CLASS)
    names.delete(names.RESOURCE_CLASS, name)


def delete_trait(caller: Caller, name: str) -> None:
    caller.require(policies.DELETE_TRAIT)
    names.delete(names.TRAIT, name)
