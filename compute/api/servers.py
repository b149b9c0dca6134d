"""Create, list, show, update and delete servers."""

from typing import Any

from cloudsite.core.db import pages
from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.core.http.parameters import as_boolean
from compute import versions
from compute.actions import boot, deletion, editing
from compute.api.server_bodies import Body, Presenter
from compute.api.server_orders import CREATE, UPDATE, edits_from, order_from
from compute.api.server_searches import search_from
from compute.api.service import PAGER, ComputeView, links, server_owner
from compute.policies import server_actions as action_policies
from compute.policies import servers as policies
from compute.queries import server_lists, servers
from compute.queries.server_lists import Page, Search


class _ServerList(ComputeView):
    link_without_project = "all_tenants=1"

    def search(self) -> Search:
        search = search_from(self.request)
        self.lists_deleted = search.deleted_too
        return search


class Servers(_ServerList):
    @endpoint(policy=(policies.INDEX, policies.INDEX_ALL), deferred=True)
    def get(self, request: ApiRequest) -> Response:
        """List servers."""
        search, present = self.search(), Presenter(request)
        page = server_lists.brief(request.caller, search)
        bodies = [present.stand_in(each, detailed=False) for each in page.stand_ins]
        return _listing(request, search, page, [*bodies, *map(present.brief, page.rows)])

    @endpoint(policy=policies.CREATE, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        """Create a server, or several."""
        body = request.json(CREATE)
        order = order_from(body)
        booted = boot.boot(request.caller, order)
        if as_boolean(body["server"].get("return_reservation_id")):
            return Response({"reservation_id": booted.reservation_id}, status=202)
        server: Body = {
            "id": booted.servers[0],
            "links": links(request, "servers", booted.servers[0]),
            "adminPass": booted.admin_password,
            "OS-DCF:diskConfig": "AUTO" if order.auto_disk_config else "MANUAL",
            "security_groups": [{"name": name} for name in order.security_groups or ["default"]],
        }
        return Response({"server": server}, status=202, headers={"Location": server["links"][0]["href"]})


class ServersInDetail(_ServerList):
    @endpoint(policy=(policies.DETAIL, policies.DETAIL_ALL), deferred=True)
    def get(self, request: ApiRequest) -> Response:
        """List servers in detail."""
        search, present = self.search(), Presenter(request)
        page = server_lists.detailed(request.caller, search)
        bodies = [present.stand_in(each, detailed=True) for each in page.stand_ins]
        return _listing(request, search, page, [*bodies, *present.details(page.rows)])


class OneServer(ComputeView):
    related = {"Placement consumer": "/placement/allocations/{server_id}"}

    @endpoint(policy=policies.SHOW, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """Show a server."""
        partial = request.microversion >= versions.PARTIAL_RECORDS
        server = servers.show(request.caller, server_id, partial_if_down=partial)
        return Response({"server": Presenter(request).show(server)})

    @endpoint(policy=action_policies.UPDATE, deferred=True, body=UPDATE)
    def put(self, request: ApiRequest, server_id: str) -> Response:
        """Update a server."""
        editing.update(request.caller, server_id, edits_from(request.json(UPDATE)["server"]))
        return Response({"server": Presenter(request).updated(servers.show(request.caller, server_id))})

    @endpoint(policy=policies.DELETE, target=server_owner)
    def delete(self, request: ApiRequest, server_id: str) -> None:
        """Delete a server."""
        deletion.delete(request.caller, server_id)


def _listing(request: ApiRequest, search: Search, page: Page[Any], bodies: list[Body]) -> Response:
    listed = pages.Page.cut_at(search.limit, page.rows)
    return PAGER.reply(request, "servers", bodies, listed, lambda row: row.uuid)


urlpatterns = [
    route("servers", Servers),
    route("servers/detail", ServersInDetail),
    route("servers/{server_id}", OneServer),
]
