"""Refusals that callers tell apart, with the codes that the API gives them."""

from cloudsite.core.errors import BadRequest, Conflict, NotFound


class GenerationConflict(Conflict):
    """Someone else wrote first. Read again and decide again."""

    wire_code = "placement.concurrent_update"


class DoesNotFit(Conflict):
    """A provider lacks the inventory or the room for a claim."""


class InventoryInUse(Conflict):
    wire_code = "placement.inventory.inuse"


class ProviderInUse(Conflict):
    wire_code = "placement.resource_provider.inuse"


class ProviderHasChildren(Conflict):
    wire_code = "placement.resource_provider.cannot_delete_parent"


class DuplicateProvider(Conflict):
    wire_code = "placement.duplicate_name"


class NoSuchProvider(NotFound):
    def __init__(self, uuid: str, purpose: str = "") -> None:
        super().__init__(f"No resource provider with uuid {uuid} found{purpose}.")


class UnknownProvider(BadRequest):
    """A request's body names a provider that does not exist."""

    wire_code = "placement.resource_provider.not_found"


class BadQueryValue(BadRequest):
    wire_code = "placement.query.bad_value"


class MissingQueryValue(BadRequest):
    wire_code = "placement.query.missing_value"


class DuplicateQueryKey(BadRequest):
    wire_code = "placement.query.duplicate_key"


class SearchTooHard(BadRequest):
    wire_code = "placement.query.too_complex"
