"""A node's VIFs: the ports of the Network API that are attached to it."""

from baremetal import policies
from baremetal.actions import vifs
from baremetal.api.nodes import find, node_owner
from baremetal.api.service import BaremetalView
from baremetal.queries import nodes
from baremetal.versions import VIFS
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.schemas import wrapped

_VIF = Schema(wrapped("id", {"type": "string"}))


class OneVif(BaremetalView):
    @endpoint(policy=policies.NODE_VIF_DETACH, target=node_owner, since=VIFS)
    def delete(self, request: ApiRequest, node: str, vif: str = "") -> None:
        vifs.detach(request.caller, find(request, node), vif)


class Vifs(OneVif):
    """As in Ironic, a DELETE that names no VIF is a 400."""

    @endpoint(policy=policies.NODE_VIF_LIST, target=node_owner, since=VIFS)
    def get(self, request: ApiRequest, node: str) -> Response:
        return Response({"vifs": [{"id": vif} for vif in nodes.vifs_of(request.caller, find(request, node))]})

    @endpoint(policy=policies.NODE_VIF_ATTACH, deferred=True, since=VIFS, body=_VIF)
    def post(self, request: ApiRequest, node: str) -> None:
        vifs.attach(request.caller, find(request, node), request.json(_VIF)["id"])
