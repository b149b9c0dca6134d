"""Usage reports: the server-hours, CPU-hours and so on of each project."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db.pages import Page
from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.core.values import looks_like_uuid, precise_time
from compute import versions
from compute.api.parameters import as_moment
from compute.api.service import PAGER, ComputeView, refuse_unknown_parameters
from compute.models import Server
from compute.policies import quotas as policies
from compute.queries import usage
from compute.queries.markers import unknown_marker
from compute.states import State

_PARAMETERS = ("start", "end", "limit", "marker")


class EveryProjectsUsage(ComputeView):
    """Each project's usage between `start` and `end`."""

    @endpoint(policy=policies.LIST_USAGE, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        if request.path.endswith("/"):  # One project's report with the id left empty, not a call for all.
            raise NotFound("The path names no project.")
        refuse_unknown_parameters(request, *_PARAMETERS, "detailed")
        detailed = bool(request.flag("detailed"))
        reports, page = _reports(request, None)
        for report in () if detailed else reports:
            del report["server_usages"]
        return PAGER.reply(request, "tenant_usages", reports, page, lambda server: server.pk)


class ProjectUsage(ComputeView):
    """One project's usage between `start` and `end`, server by server."""

    @endpoint(policy=policies.SHOW_USAGE, deferred=True)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        refuse_unknown_parameters(request, *_PARAMETERS)
        reports, page = _reports(request, project_id)
        report = reports[0] if reports else {}
        return PAGER.reply(request, "tenant_usage", report, page, lambda server: server.pk)


def _reports(request: ApiRequest, project_id: str | None) -> tuple[list[dict[str, Any]], Page[Server]]:
    """The reports on one page of servers, and that page."""
    now = timezone.now()
    start, end = (
        as_moment(name, text) if (text := request.query.get(name)) else now for name in ("start", "end")
    )
    if start > end:
        raise BadRequest("Invalid start time. The start time cannot occur after the end time.")
    period = usage.Period(start, min(end, now))
    paged = request.microversion >= versions.USAGE_PAGING
    marker, limit = (_marker(request), request.page_size()) if paged else (None, None)
    servers = usage.servers_during(request.caller, period, project_id, marker, limit)
    by_project: dict[str, list[dict[str, Any]]] = {}
    for server in servers:
        by_project.setdefault(server.project_id, []).append(_server_usage(server, period, now))
    reports = [_report(project, period, lines) for project, lines in by_project.items()]
    return reports, Page.cut_at(limit, servers)


def _marker(request: ApiRequest) -> UUID | None:
    text = request.query.get("marker")
    if text is not None and not looks_like_uuid(text):
        raise unknown_marker(text)
    return UUID(text) if text else None


def _server_usage(server: Server, period: usage.Period, now: datetime) -> dict[str, Any]:
    size = server.size
    return {
        "instance_id": server.uuid,
        "name": server.name,
        "tenant_id": server.project_id,
        "flavor": size.name,
        "vcpus": size.vcpus,
        "memory_mb": size.memory_mb,
        "local_gb": size.root_gb + size.ephemeral_gb,
        "hours": period.hours_of(server),
        "started_at": precise_time(server.launched_at),
        "ended_at": precise_time(server.deleted_at),
        "state": "terminated" if server.state == State.DELETED else server.state,
        "uptime": int(((server.deleted_at or now) - (server.launched_at or now)).total_seconds()),
    }


def _report(project_id: str, period: usage.Period, lines: list[dict[str, Any]]) -> dict[str, Any]:
    totals = {
        f"total_{amount}_usage": sum(line[amount] * line["hours"] for line in lines)
        for amount in ("vcpus", "memory_mb", "local_gb")
    }
    return {
        "tenant_id": project_id,
        "start": precise_time(period.start),
        "stop": precise_time(period.end),
        "total_hours": sum(line["hours"] for line in lines),
        **totals,
        "server_usages": lines,
    }


urlpatterns = [
    route("os-simple-tenant-usage", EveryProjectsUsage),
    route("os-simple-tenant-usage/{project_id}", ProjectUsage),
]
