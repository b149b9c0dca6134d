"""Read the query string of `GET /servers` and `GET /servers/detail`.

As in Nova, a filter that the caller may not use, or that this version lacks, is passed over.
"""

from datetime import datetime
from typing import Any

from cloudsite.core import values
from cloudsite.core.db.filters import TAG_PARAMETERS
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import BadRequest, Forbidden, InvalidField
from cloudsite.core.http import ApiRequest, Sorting, Version
from compute import versions
from compute.api.service import refuse_unknown_parameters
from compute.policies import servers as policies
from compute.queries import server_filters
from compute.queries.server_lists import NEWEST_FIRST, Search

_SINCE = {**dict.fromkeys(TAG_PARAMETERS, versions.SERVER_TAGS), "locked": versions.LOCKED_REASON}
"""The filters that the first version lacks."""
_FOR_MEMBERS = {
    **dict.fromkeys(("name", "status", "image", "flavor", "reservation_id", "ip"), versions.BASE),
    **dict.fromkeys(
        (
            *("availability_zone", "config_drive", "key_name", "created_at", "launched_at", "terminated_at"),
            *("power_state", "task_state", "vm_state", "progress", "user_id"),
        ),
        versions.MORE_MEMBER_FILTERS,
    ),
    "ip6": versions.IP6_FILTER,
    "hostname": versions.SERVER_HOSTNAME,
    **_SINCE,
}
"""The version from which anyone may use a filter. The rest are for administrators."""
_IP_VERSIONS = {"ip": 4, "ip6": 6}
_FILTERS = {*server_filters.FILTERS, *_IP_VERSIONS}
_OTHER_PARAMETERS = (
    *("all_tenants", "project_id", "tenant_id", "deleted", "soft_deleted", "changes-since", "changes-before"),
    *("limit", "marker", "sort_key", "sort_dir"),
)
_RELATED_TABLES = {"block_device_mapping", "services", "metadata", "system_metadata", "info_cache"}
_RELATED_TABLES |= {"security_groups", "pci_devices"}

_SORTING = Sorting(
    NEWEST_FIRST,
    pairs_up=lambda keys, directions: directions <= max(keys, 1),
    any_case=True,
    bad_count="There are more directions than sort keys.",
)
_SORTED_AS_NAMED = (
    *("auto_disk_config", "availability_zone", "config_drive", "created_at", "host", "hostname", "key_name"),
    *("launch_index", "launched_at", "locked_by", "progress", "project_id", "updated_at", "user_id", "uuid"),
)
_SORT_COLUMNS = {name: name for name in _SORTED_AS_NAMED} | server_filters.COLUMNS
_SORTS_THAT_ALWAYS_TIE = {"kernel_id", "ramdisk_id", "root_device_name"}
_SORTS_ONCE_PASSED_OVER = {
    *("architecture", "cell_name", "cleaned", "default_ephemeral_device", "default_swap_device", "deleted"),
    *("deleted_at", "disable_terminate", "ephemeral_gb", "ephemeral_key_uuid", "id", "key_data", "locked"),
    *("launched_on", "memory_mb", "os_type", "reservation_id", "root_gb", "shutdown_terminate", "user_data"),
    *("vcpus", "vm_mode"),
}


def search_from(request: ApiRequest) -> Search:
    query, version = request.query, request.microversion
    refuse_unknown_parameters(request, *_FILTERS, *_OTHER_PARAMETERS)
    if refused := [name for name in query if name in _RELATED_TABLES or name.startswith("_")]:
        raise InvalidField(refused[0][:64], "Servers cannot be filtered by it.")
    unrestricted = request.caller.may(policies.ALL_FILTERS)

    def applies(name: str) -> bool:
        since = _SINCE.get(name, versions.BASE) if unrestricted else _FOR_MEMBERS.get(name)
        return since is not None and version >= since

    conditions = [_condition(request, name) for name in query if name in _FILTERS and applies(name)]
    changed = changes(request)
    only_deleted = unrestricted and (request.flag("deleted") or request.flag("soft_deleted"))
    if only_deleted:
        conditions.append(server_filters.DELETED if request.flag("deleted") else server_filters.SOFT_DELETED)
    if "DELETED" in _statuses(request) and not unrestricted:
        raise Forbidden("Only administrators may list deleted instances")
    narrowed = conditions or changed or not {"limit", "marker", "sort_key", "sort_dir"}.isdisjoint(query)
    return Search(
        limit=0 if request.integer("limit", maximum=values.INT64) == 0 else request.page_size(),
        all_projects=bool(request.flag("all_tenants")),
        project_id=query.get("tenant_id") or query.get("project_id") or None,
        conditions=[*conditions, *changed],
        deleted_too=bool(changed or only_deleted or _statuses(request) & {"DELETED", "SOFT_DELETED"}),
        sort=_sort(request, unrestricted),
        marker=query.get("marker") or None,
        stand_ins=version >= versions.PARTIAL_RECORDS and not narrowed,
    )


def changes(request: ApiRequest) -> list[Any]:
    """The conditions that `changes-since` and `changes-before` put on `updated_at`."""
    since = _time(request, "changes-since")
    before = _time(request, "changes-before") if request.microversion >= versions.CHANGES_BEFORE else None
    if since and before and since > before:
        raise BadRequest("The value of changes-since must be less than or equal to changes-before.")
    return server_filters.changed_between(since, before)


def _time(request: ApiRequest, name: str) -> datetime | None:
    text = request.query.get(name)
    return None if text is None else values.time(name, text, server_filters.BAD_TIME)


def _condition(request: ApiRequest, name: str) -> server_filters.Condition:
    texts = request.query.getlist(name)
    if name in _IP_VERSIONS:
        every_project = request.flag("all_tenants") and request.caller.may(policies.INDEX_ALL)
        project_id = None if every_project else request.caller.project
        return server_filters.with_address(project_id, texts[-1], version=_IP_VERSIONS[name], parameter=name)
    is_strict = name == "status" and request.microversion >= versions.STRICT_STATUS_FILTER
    if is_strict and not _statuses(request) & server_filters.STATUSES:
        raise InvalidField(name, "Invalid status value")
    return server_filters.FILTERS[name](name, texts)


def _statuses(request: ApiRequest) -> set[str]:
    return {status.upper() for status in request.query.getlist("status")}


def _sort(request: ApiRequest, unrestricted: bool) -> list[SortKey]:
    found = []
    for key in _SORTING.read(request):
        if column := _sort_column(key.field, request.microversion):
            if column == "host" and not unrestricted:
                raise Forbidden(f"Only administrators can sort servers by {key.field}")
            found.append(SortKey(column, key.descending))
    return found


def _sort_column(key: str, version: Version) -> str | None:
    if key == "locked" and version >= versions.LOCKED_REASON:
        return "locked_by"
    if key in _SORTS_THAT_ALWAYS_TIE or (
        key in _SORTS_ONCE_PASSED_OVER and version < versions.STRICT_QUERIES
    ):
        return None
    if key not in _SORT_COLUMNS:
        raise InvalidField("sort_key", f"Servers cannot be sorted by {key[:64]!r}.")
    return _SORT_COLUMNS[key]
