"""Neutron's "auto-allocated topology": a network behind a router, made when a project first asks for it."""

from cloudsite.core.http import ApiRequest, Response, endpoint, owner_in_path
from cloudsite.network import policies
from cloudsite.network.actions import topologies
from cloudsite.network.api.service import NetworkView


class Topology(NetworkView):
    @classmethod
    def link_query(cls, project_id: str | None) -> str | None:
        """Its GET creates things, so no page links to it, or tries whether a link would work."""
        return None

    @endpoint(policy=policies.GET_TOPOLOGY, target=owner_in_path)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        network_id: object = "dry-run=pass"
        if "dry-run" in request.query.getlist("fields"):
            topologies.check(request.caller, project_id)
        else:
            network_id = topologies.ensure(request.caller, project_id)
        body = {"id": network_id, "project_id": project_id, "tenant_id": project_id}
        return Response({"auto_allocated_topology": body})

    @endpoint(policy=policies.DELETE_TOPOLOGY, target=owner_in_path)
    def delete(self, request: ApiRequest, project_id: str) -> None:
        topologies.delete(request.caller, project_id)
