"""Placement's policies, under OpenStack's names. All but one are for operators and services."""

from cloudsite.core.policy import ADMIN, PROJECT_READER, SERVICE, Policy


def _staff(name: str, purpose: str) -> Policy:
    return Policy(f"placement:{name}", ADMIN | SERVICE, purpose)


LIST_PROVIDERS = _staff("resource_providers:list", "List resource providers.")
CREATE_PROVIDER = _staff("resource_providers:create", "Create a resource provider.")
SHOW_PROVIDER = _staff("resource_providers:show", "Show a resource provider.")
UPDATE_PROVIDER = _staff("resource_providers:update", "Rename or re-parent a resource provider.")
DELETE_PROVIDER = _staff("resource_providers:delete", "Delete a resource provider.")

LIST_INVENTORIES = _staff("resource_providers:inventories:list", "List a provider's inventories.")
CREATE_INVENTORY = _staff("resource_providers:inventories:create", "Add an inventory.")
SHOW_INVENTORY = _staff("resource_providers:inventories:show", "Show an inventory.")
UPDATE_INVENTORIES = _staff("resource_providers:inventories:update", "Change inventories.")
DELETE_INVENTORIES = _staff("resource_providers:inventories:delete", "Delete inventories.")

LIST_AGGREGATES = _staff("resource_providers:aggregates:list", "List a provider's aggregates.")
UPDATE_AGGREGATES = _staff("resource_providers:aggregates:update", "Set a provider's aggregates.")
LIST_PROVIDER_TRAITS = _staff("resource_providers:traits:list", "List a provider's traits.")
UPDATE_PROVIDER_TRAITS = _staff("resource_providers:traits:update", "Set a provider's traits.")
DELETE_PROVIDER_TRAITS = _staff("resource_providers:traits:delete", "Remove a provider's traits.")

LIST_CLASSES = _staff("resource_classes:list", "List resource classes.")
CREATE_CLASS = _staff("resource_classes:create", "Create a resource class.")
SHOW_CLASS = _staff("resource_classes:show", "Show a resource class.")
UPDATE_CLASS = _staff("resource_classes:update", "Create a resource class with PUT, or rename one.")
DELETE_CLASS = _staff("resource_classes:delete", "Delete a resource class.")

LIST_TRAITS = _staff("traits:list", "List traits.")
SHOW_TRAIT = _staff("traits:show", "Check that a trait exists.")
UPDATE_TRAIT = _staff("traits:update", "Create a trait.")
DELETE_TRAIT = _staff("traits:delete", "Delete a trait.")

LIST_ALLOCATIONS = _staff("allocations:list", "Show a consumer's allocations.")
UPDATE_ALLOCATIONS = _staff("allocations:update", "Set a consumer's allocations.")
MANAGE_ALLOCATIONS = _staff("allocations:manage", "Set several consumers' allocations at once.")
DELETE_ALLOCATIONS = _staff("allocations:delete", "Delete a consumer's allocations.")
LIST_PROVIDER_ALLOCATIONS = _staff("resource_providers:allocations:list", "List a provider's consumers.")
LIST_CANDIDATES = _staff("allocation_candidates:list", "Find or explain allocation candidates.")
RESHAPE = _staff("reshaper:reshape", "Move inventories and allocations together.")

PROVIDER_USAGES = _staff("resource_providers:usages", "Show a provider's usage.")
PROJECT_USAGES = Policy("placement:usages", ADMIN | SERVICE | PROJECT_READER, "Show a project's usage.")
