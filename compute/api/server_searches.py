"""Read the query string of `GET /servers` and `GET /servers/detail`.

As in Nova, a filter that the caller may not use, or that this version lacks, is passed over.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

from django.db.models import Q

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import BadRequest, Forbidden, InvalidField
from cloudsite.core.http import ApiRequest, Version
from cloudsite.core.http.schemas import looks_like_uuid
from compute import versions
from compute.api.service import refuse_unknown_parameters
from compute.policies import servers as policies
from compute.queries import patterns, server_filters
from compute.queries.server_filters import NOTHING
from compute.queries.server_lists import Search

Condition = Callable[[ApiRequest, str], Q | patterns.Scan]
MOST_TAGS = 50


def moment(request: ApiRequest, name: str) -> datetime | None:
    if (text := request.query.get(name)) is None:
        return None
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidField(name, f"It must be a time in ISO 8601, not {text[:40]!r}.") from None


def changes(request: ApiRequest) -> list[Q]:
    """The conditions that `changes-since` and `changes-before` put on `updated_at`."""
    since = moment(request, "changes-since")
    before = moment(request, "changes-before") if request.microversion >= versions.CHANGES_BEFORE else None
    if since and before and since > before:
        raise BadRequest("The value of changes-since must be less than or equal to changes-before.")
    if before and not before.microsecond:  # Replies show whole seconds, and clients send those back.
        before += timedelta(microseconds=999_999)
    bounds = {"updated_at__gte": since, "updated_at__lte": before}
    return [Q((lookup, bound)) for lookup, bound in bounds.items() if bound]


def _equal(column: str) -> Condition:
    return lambda request, name: Q((column, request.query[name]))


def _number(column: str) -> Condition:
    return lambda request, name: Q((column, request.integer(name)))


def _flag(column: str) -> Condition:
    return lambda request, name: Q((column, request.flag(name)))


def _regex(column: str) -> Condition:
    return lambda request, name: patterns.matching(column, str(request.query[name]), parameter=name)


def _second(column: str) -> Condition:
    def condition(request: ApiRequest, name: str) -> Q:
        start = (moment(request, name) or datetime.now(UTC)).replace(microsecond=0)
        return Q((f"{column}__range", (start, start.replace(microsecond=999_999))))

    return condition


def _constant(value: str) -> Condition:
    """For a field that every server has the same value in."""
    return lambda request, name: Q() if request.query[name] == value else NOTHING


def _reference(column: str) -> Condition:
    return lambda request, name: Q((column, str(request.query[name]).rpartition("/")[2]))


def _tags(combine: Callable[[list[str]], Q], *, negated: bool = False) -> Condition:
    def condition(request: ApiRequest, name: str) -> Q:
        tags = ",".join(request.query.getlist(name)).split(",")
        if len(tags) > MOST_TAGS:
            raise InvalidField(name, f"It may name at most {MOST_TAGS} tags.")
        return ~combine(tags) if negated else combine(tags)

    return condition


def _address(version: int) -> Condition:
    def condition(request: ApiRequest, name: str) -> Q:
        every_project = request.flag("all_tenants") and request.caller.may(policies.INDEX_ALL)
        project_id = None if every_project else request.caller.project
        return server_filters.with_address(
            project_id, str(request.query[name]), version=version, parameter=name
        )

    return condition


def _uuid(request: ApiRequest, name: str) -> Q:
    return Q(uuid__in=filter(looks_like_uuid, request.query.getlist(name)))


def _locked(request: ApiRequest, name: str) -> Q:
    if not request.query[name]:
        raise InvalidField(name, "It must be true or false.")
    return Q(locked_by__isnull=not request.flag(name))


def _status(request: ApiRequest, name: str) -> Q:
    known = _statuses(request) & server_filters.STATUSES
    if not known and request.microversion >= versions.STRICT_STATUS_FILTER:
        raise InvalidField(name, "Invalid status value")
    return server_filters.with_status(known)


def _statuses(request: ApiRequest) -> set[str]:
    return {status.upper() for status in request.query.getlist("status")}


@dataclass(frozen=True)
class _Filter:
    condition: Condition
    for_members: Version | None = None
    """The version from which anyone may use it."""
    since: Version = versions.BASE


_ALWAYS, _LATER, _TAGS = versions.BASE, versions.MORE_MEMBER_FILTERS, versions.SERVER_TAGS
_FILTERS = {
    "name": _Filter(_regex("name"), _ALWAYS),
    "status": _Filter(_status, _ALWAYS),
    "image": _Filter(_reference("image_id"), _ALWAYS),
    "flavor": _Filter(_reference("flavor_id"), _ALWAYS),
    "reservation_id": _Filter(_equal("reservation_id"), _ALWAYS),
    "ip": _Filter(_address(4), _ALWAYS),
    "ip6": _Filter(_address(6), versions.IP6_FILTER),
    "tags": _Filter(_tags(server_filters.with_all_tags), _TAGS, _TAGS),
    "tags-any": _Filter(_tags(server_filters.with_any_tag), _TAGS, _TAGS),
    "not-tags": _Filter(_tags(server_filters.with_all_tags, negated=True), _TAGS, _TAGS),
    "not-tags-any": _Filter(_tags(server_filters.with_any_tag, negated=True), _TAGS, _TAGS),
    "locked": _Filter(_locked, versions.LOCKED_REASON, versions.LOCKED_REASON),
    "availability_zone": _Filter(_regex("availability_zone"), _LATER),
    "config_drive": _Filter(_flag("config_drive"), _LATER),
    "key_name": _Filter(_regex("key_name"), _LATER),
    "created_at": _Filter(_second("created_at"), _LATER),
    "launched_at": _Filter(_second("launched_at"), _LATER),
    "terminated_at": _Filter(_second("deleted_at"), _LATER),
    "power_state": _Filter(_number("power"), _LATER),
    "task_state": _Filter(_equal("task"), _LATER),
    "vm_state": _Filter(_equal("state"), _LATER),
    "progress": _Filter(_number("progress"), _LATER),
    "user_id": _Filter(_equal("user_id"), _LATER),
    "hostname": _Filter(_regex("hostname"), versions.SERVER_HOSTNAME),
    "uuid": _Filter(_uuid),
    "host": _Filter(_equal("host")),
    "node": _Filter(_regex("host")),
    "display_name": _Filter(_regex("name")),
    "description": _Filter(_regex("description")),
    "display_description": _Filter(_regex("description")),
    "image_ref": _Filter(_equal("image_id")),
    "launch_index": _Filter(_number("launch_index")),
    "locked_by": _Filter(_equal("locked_by")),
    "access_ip_v4": _Filter(_regex("access_ipv4")),
    "access_ip_v6": _Filter(_regex("access_ipv6")),
    "auto_disk_config": _Filter(_flag("auto_disk_config")),
    "kernel_id": _Filter(_constant("")),
    "ramdisk_id": _Filter(_constant("")),
    "root_device_name": _Filter(_constant("/dev/vda")),
}
_OTHER_PARAMETERS = (
    *("all_tenants", "project_id", "tenant_id", "deleted", "soft_deleted", "changes-since", "changes-before"),
    *("limit", "marker", "sort_key", "sort_dir"),
)
_RELATED_TABLES = {"block_device_mapping", "services", "metadata", "system_metadata", "info_cache"}
_RELATED_TABLES |= {"security_groups", "pci_devices"}

_SORT_COLUMNS = {
    **{
        name: name for name in ("auto_disk_config", "availability_zone", "config_drive", "created_at", "host")
    },
    **{
        name: name
        for name in ("hostname", "key_name", "launch_index", "launched_at", "locked_by", "progress")
    },
    **{name: name for name in ("project_id", "updated_at", "user_id", "uuid")},
    "access_ip_v4": "access_ipv4",
    "access_ip_v6": "access_ipv6",
    "display_description": "description",
    "display_name": "name",
    "image_ref": "image_id",
    "instance_type_id": "flavor_id",
    "node": "host",
    "power_state": "power",
    "task_state": "task",
    "terminated_at": "deleted_at",
    "vm_state": "state",
}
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

    def applies(rule: _Filter) -> bool:
        since = rule.since if unrestricted else rule.for_members
        return since is not None and version >= since

    conditions = [
        _FILTERS[name].condition(request, name)
        for name in query
        if name in _FILTERS and applies(_FILTERS[name])
    ]
    changed = changes(request)
    only_deleted = unrestricted and (request.flag("deleted") or request.flag("soft_deleted"))
    if only_deleted:
        conditions.append(Q(deleted_at__isnull=False) if request.flag("deleted") else Q(state="soft-delete"))
    if "DELETED" in _statuses(request) and not unrestricted:
        raise Forbidden("Only administrators may list deleted instances")
    narrowed = conditions or changed or not {"limit", "marker", "sort_key", "sort_dir"}.isdisjoint(query)
    return Search(
        limit=0 if request.integer("limit", maximum=2**63 - 1) == 0 else request.page_size(),
        all_projects=bool(request.flag("all_tenants")),
        project_id=query.get("tenant_id") or query.get("project_id") or None,
        conditions=[*conditions, *changed],
        deleted_too=bool(changed or only_deleted or _statuses(request) & {"DELETED", "SOFT_DELETED"}),
        sort=_sort(request, unrestricted),
        marker=query.get("marker") or None,
        stand_ins=version >= versions.PARTIAL_RECORDS and not narrowed,
    )


def _sort(request: ApiRequest, unrestricted: bool) -> list[SortKey]:
    keys = request.query.getlist("sort_key") or ["created_at"]
    directions = [direction.lower() for direction in request.query.getlist("sort_dir")] or ["desc"]
    if not {"asc", "desc"}.issuperset(directions):
        raise InvalidField("sort_dir", "It must be asc or desc.")
    if len(directions) > len(keys):
        raise InvalidField("sort_dir", "There are more directions than sort keys.")
    found = []
    for key, direction in zip_longest(keys, directions, fillvalue=directions[0]):
        if column := _sort_column(key, request.microversion):
            if column == "host" and not unrestricted:
                raise Forbidden(f"Only administrators can sort servers by {key}")
            found.append(SortKey(column, descending=direction == "desc"))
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
