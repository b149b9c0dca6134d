"""Operators' own traits and resource classes."""

import re

from django.db import IntegrityError

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.policy import Caller
from placement import policies
from placement.actions.locks import lock_providers
from placement.models import CustomName, Inventory, ProviderTrait
from placement.queries.names import RESOURCE_CLASS, STANDARD, TRAIT, Kind

CUSTOM_NAME = re.compile(r"CUSTOM_[A-Z0-9_]{1,248}")


def ensure_trait(caller: Caller, name: str) -> bool:
    """Returns whether it is new."""
    caller.require(policies.UPDATE_TRAIT)
    return _ensure(TRAIT, name)


def ensure_resource_class(caller: Caller, name: str) -> bool:
    """Returns whether it is new."""
    caller.require(policies.UPDATE_CLASS)
    return _ensure(RESOURCE_CLASS, name)


def create_resource_class(caller: Caller, name: str) -> None:
    caller.require(policies.CREATE_CLASS)
    if not _ensure(RESOURCE_CLASS, name):
        raise Conflict(f"Conflicting resource class already exists: {name}")


def rename_resource_class(caller: Caller, name: str, new_name: str) -> None:
    caller.require(policies.UPDATE_CLASS)
    _check_form(RESOURCE_CLASS, new_name)
    try:
        with transaction(CONTROL, savepoint=True):
            row = _lock(RESOURCE_CLASS, name, "update")
            CustomName.objects.filter(id=row.id).update(name=new_name)
            inventories = Inventory.objects.filter(resource_class=name)
            lock_providers(list(inventories.values_list("provider__uuid", flat=True)))
            inventories.update(resource_class=new_name)
    except IntegrityError:
        raise Conflict(f"Resource class already exists: {new_name}") from None


def delete_resource_class(caller: Caller, name: str) -> None:
    caller.require(policies.DELETE_CLASS)
    with transaction(CONTROL):
        row = _lock(RESOURCE_CLASS, name, "delete")
        if Inventory.objects.filter(resource_class=name).exists():
            raise Conflict(f"Error in delete resource class {name}. Class is in use in inventory.")
        row.delete()


def delete_trait(caller: Caller, name: str) -> None:
    caller.require(policies.DELETE_TRAIT)
    with transaction(CONTROL):
        row = _lock(TRAIT, name, "delete")
        if ProviderTrait.objects.filter(name=name).exists():
            raise Conflict(f"The trait {name} is in use by a resource provider.")
        row.delete()


def _check_form(kind: Kind, name: str) -> None:
    if not CUSTOM_NAME.fullmatch(name):
        raise BadRequest(
            f"The {kind} is invalid. A valid {kind} must be no longer than 255 characters, start "
            'with the prefix "CUSTOM_" and use following characters: "A"-"Z", "0"-"9" and "_"'
        )


def _ensure(kind: Kind, name: str) -> bool:
    _check_form(kind, name)
    return CustomName.objects.get_or_create(kind=kind, name=name)[1]


def _lock(kind: Kind, name: str, verb: str) -> CustomName:
    if name in STANDARD[kind]:
        raise BadRequest(f"Cannot {verb} standard {kind} {name}.")
    row = CustomName.objects.select_for_update().filter(kind=kind, name=name).first()
    if row is None:
        raise NotFound(f"No such {kind} {name}.")
    return row
