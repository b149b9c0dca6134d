"""Volume types, their extra specs and who may use them."""

from django.db.models import Q

from cloudsite.core.db.pages import Page
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes import policies
from cloudsite.volumes.models import VolumeType
from cloudsite.volumes.queries import lists, lookups
from cloudsite.volumes.store import types

SORTABLE = {name: name for name in ("id", "name", "created_at")}


def search(caller: Caller, wanted: lists.Search, is_public: bool | None) -> Page[VolumeType]:
    """As in Cinder, a private type that the caller's project has been given counts as public."""
    caller.require(policies.LIST_TYPES)
    rows = visible = lookups.visible_types(caller)
    if is_public is not None:
        rows = rows.filter(lookups.usable_by(caller) if is_public else Q(is_public=False))
    if names := wanted.asked.get("name"):
        rows = rows.filter(name=names[-1])
    return lists.read_page(rows, wanted, markers=visible)


def get(caller: Caller, type_id: str, policy: Policy = policies.SHOW_TYPE) -> VolumeType:
    """`default` names the default type."""
    caller.require(policy)
    return lookups.get_type(caller, types.DEFAULT.value if type_id == "default" else type_id)


def specs(caller: Caller, found: VolumeType) -> dict[str, str]:
    return dict(found.extra_specs) if caller.may(policies.READ_SPECS) else {}


def projects(caller: Caller, type_id: str) -> tuple[VolumeType, list[str]]:
    types.require_private(found := get(caller, type_id, policies.LIST_TYPE_ACCESS), NotFound)
    return found, list(found.access.order_by("project_id").values_list("project_id", flat=True))
