"""Hypervisors."""

from collections.abc import Callable
from typing import Any

import orjson
from django.utils import timezone

from cloudsite.core.db.pages import Page
from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, Response, Version, endpoint, route
from cloudsite.core.policy import Policy
from compute import versions
from compute.api.parameters import check_identifier
from compute.api.service import PAGER, ComputeView, refuse_unknown_parameters
from compute.models import Host
from compute.policies import hosts as policies
from compute.queries import hosts, hypervisors
from compute.queries.hypervisors import Hypervisor, HypervisorSearch

_RESOURCES = (
    *("vcpus", "memory_mb", "local_gb", "vcpus_used", "memory_mb_used", "local_gb_used"),
    *("free_ram_mb", "free_disk_gb", "disk_available_least", "running_vms", "current_workload"),
)


class Hypervisors(ComputeView):
    """The hosts that run servers."""

    @endpoint(policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, policies.LIST, _brief)


class HypervisorDetails(ComputeView):
    """Hypervisors with their type and, before 2.88, their resources."""

    @endpoint(policy=policies.LIST_DETAIL, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, policies.LIST_DETAIL, _detailed)


class Statistics(ComputeView):
    """The resources of all enabled hypervisors together."""

    @endpoint(policy=policies.STATISTICS, until=versions.LEAN_HYPERVISORS)
    def get(self, request: ApiRequest) -> Response:
        each = [_resources(hypervisor) for hypervisor in hypervisors.in_service(request.caller)]
        totals = {name: sum(resources[name] for resources in each) for name in _RESOURCES}
        return Response({"hypervisor_statistics": {"count": len(each), **totals}})


class OneHypervisor(ComputeView):
    """One hypervisor."""

    @endpoint(policy=policies.SHOW, deferred=True)
    def get(self, request: ApiRequest, hypervisor_id: str) -> Response:
        refuse_unknown_parameters(request, "with_servers", since=versions.SERVICE_UUIDS)
        found = _find(request, policies.SHOW, hypervisor_id)
        return Response({"hypervisor": _detailed(request.microversion, found) | _servers(request, found)})


class Uptime(ComputeView):
    """How long a hypervisor has been answering."""

    @endpoint(policy=policies.UPTIME, deferred=True, until=versions.LEAN_HYPERVISORS)
    def get(self, request: ApiRequest, hypervisor_id: str) -> Response:
        found = _find(request, policies.UPTIME, hypervisor_id)
        if (uptime := _uptime(found.host)) is None:
            raise BadRequest(f"Compute service of {found.host.name} is unavailable at this time.")
        return Response({"hypervisor": _brief(request.microversion, found) | {"uptime": uptime}})


class Search(ComputeView):
    """The hypervisors whose names contain some text."""

    @endpoint(policy=policies.SEARCH, until=versions.SERVICE_UUIDS)
    def get(self, request: ApiRequest, pattern: str) -> Response:
        found = hypervisors.search(request.caller, policies.SEARCH, HypervisorSearch(pattern))
        return Response({"hypervisors": [_brief(request.microversion, each) for each in found]})


class SearchWithServers(ComputeView):
    """The hypervisors whose names contain some text, with their servers."""

    @endpoint(policy=policies.SERVERS, until=versions.SERVICE_UUIDS)
    def get(self, request: ApiRequest, pattern: str) -> Response:
        wanted = HypervisorSearch(pattern, with_servers=True)
        found = hypervisors.search(request.caller, policies.SERVERS, wanted)
        rows = [_brief(request.microversion, each) | _servers(request, each) for each in found]
        return Response({"hypervisors": rows})


def _wants_servers(request: ApiRequest) -> bool:
    return request.microversion >= versions.SERVICE_UUIDS and bool(request.flag("with_servers"))


def _find(request: ApiRequest, policy: Policy, identifier: str) -> Hypervisor:
    if request.microversion >= versions.SERVICE_UUIDS:
        check_identifier("hypervisor_id", identifier, is_uuid=True)
    return hypervisors.find(request.caller, policy, identifier, with_servers=_wants_servers(request))


def _parse_search(request: ApiRequest) -> HypervisorSearch:
    version, query = request.microversion, request.query
    known = ("limit", "marker", "with_servers", "hypervisor_hostname_pattern")
    refuse_unknown_parameters(request, *known, since=versions.SERVICE_UUIDS)
    if version < versions.HYPERVISOR_PAGING:
        return HypervisorSearch()
    if version >= versions.SERVICE_UUIDS and (pattern := query.get("hypervisor_hostname_pattern")):
        if "limit" in query or "marker" in query:
            raise BadRequest("Paging cannot be combined with hypervisor_hostname_pattern.")
        return HypervisorSearch(pattern, _wants_servers(request))
    return HypervisorSearch("", _wants_servers(request), query.get("marker"), request.page_size())


def _page(
    request: ApiRequest, policy: Policy, present: Callable[[Version, Hypervisor], dict[str, Any]]
) -> Response:
    wanted = _parse_search(request)
    found = hypervisors.search(request.caller, policy, wanted)
    rows = [present(request.microversion, each) | _servers(request, each) for each in found]
    return PAGER.reply(request, "hypervisors", rows, Page.cut_at(wanted.limit, rows), lambda row: row["id"])


def _brief(version: Version, hypervisor: Hypervisor) -> dict[str, Any]:
    host = hypervisor.host
    return {
        "id": host.uuid if version >= versions.SERVICE_UUIDS else host.pk,
        "hypervisor_hostname": host.name,
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host.disabled else "enabled",
    }


def _detailed(version: Version, hypervisor: Hypervisor) -> dict[str, Any]:
    host = hypervisor.host
    shown = _brief(version, hypervisor) | {
        "hypervisor_type": host.hypervisor_type,
        "hypervisor_version": host.hypervisor_version,
        "host_ip": host.address,
        "service": {
            "id": host.service_uuid if version >= versions.SERVICE_UUIDS else host.pk,
            "host": host.name,
            "disabled_reason": host.disabled_reason,
        },
    }
    if version >= versions.LEAN_HYPERVISORS:
        return shown | {"uptime": _uptime(host)}
    cpu_info = host.cpu_info if version >= versions.CPU_INFO_OBJECT else orjson.dumps(host.cpu_info).decode()
    return shown | _resources(hypervisor) | {"cpu_info": cpu_info}


def _resources(hypervisor: Hypervisor) -> dict[str, int]:
    host, used = hypervisor.host, hypervisor.used
    return {
        "vcpus": host.vcpus,
        "memory_mb": host.memory_mb,
        "local_gb": host.disk_gb,
        "vcpus_used": used["VCPU"],
        "memory_mb_used": used["MEMORY_MB"],
        "local_gb_used": used["DISK_GB"],
        "free_ram_mb": host.memory_mb - used["MEMORY_MB"],
        "free_disk_gb": host.disk_gb - used["DISK_GB"],
        "disk_available_least": host.disk_gb - used["DISK_GB"],
        "running_vms": hypervisor.running,
        "current_workload": hypervisor.busy,
    }


def _servers(request: ApiRequest, hypervisor: Hypervisor) -> dict[str, Any]:
    if hypervisor.servers or (request.microversion >= versions.STRICT_QUERIES and _wants_servers(request)):
        return {"servers": [{"uuid": uuid, "name": name} for uuid, name in hypervisor.servers]}
    return {}


def _uptime(host: Host) -> str | None:
    """As uptime(1) begins. With no agent on the host, it counts from when the host began to answer."""
    if not hosts.is_up(host):
        return None
    now = timezone.now()
    age = now - min(host.recovered_at or host.created_at, now)
    return f" {now:%H:%M:%S} up {age.days} days, {age.seconds // 3600}:{age.seconds // 60 % 60:02}"


urlpatterns = [
    route("os-hypervisors", Hypervisors),
    route("os-hypervisors/detail", HypervisorDetails),
    route("os-hypervisors/statistics", Statistics),
    route("os-hypervisors/{hypervisor_id}", OneHypervisor),
    route("os-hypervisors/{hypervisor_id}/uptime", Uptime),
    route("os-hypervisors/{pattern}/search", Search),
    route("os-hypervisors/{pattern}/servers", SearchWithServers),
]
