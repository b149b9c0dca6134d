"""Routes and server actions that need something that Cloudsite lacks. Each answers 400 and names it."""

from functools import partial
from typing import NoReturn

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, endpoint, route
from cloudsite.core.http.routes import subtree
from cloudsite.core.policy import Caller
from compute.api.server_actions.registry import plain_action
from compute.api.service import ComputeView, server_owner
from compute.policies import servers as policies
from compute.queries import servers

_NOVA_NETWORK = "belongs to Nova's own networking. Use /network/v2.0"
_CONSOLES = "is for a kind of console that Cloudsite does not serve. Ask for novnc or serial"
_GUEST_AGENT = "needs an agent in the guest, and Cloudsite talks to none"

_REFUSED = {
    "os-assisted-volume-snapshots": "is for an outside volume service. Use /volume/v3/snapshots",
    "os-baremetal-nodes": "is a proxy to the bare metal service. Use /baremetal/v1/nodes",
    "os-instance_usage_audit_log": "needs a metering service (Ceilometer). Use os-simple-tenant-usage",
    "os-server-external-events": "is for outside network and volume services, and this cloud has none",
    "os-volumes_boot": "is an old name for servers. Use that, with block_device_mapping_v2",
    "os-floating-ips-bulk": _NOVA_NETWORK,
    "os-floating-ip-dns": _NOVA_NETWORK,
    "os-security-group-default-rules": _NOVA_NETWORK,
    "os-fixed-ips": "is a proxy to the network service. Use /network/v2.0/ports",
    "os-cells": "belongs to Nova's first kind of cells. Use /cloudsite/v1/cells",
    "os-agents": _GUEST_AGENT,
    "os-certificates": "needs a certificate service, and this cloud has none",
    "os-cloudpipe": "needs a VPN service, and this cloud has none",
    "os-fping": "needs a route to the guests' networks, and the API has none",
}
_REFUSED_OF_SERVER = {
    "consoles": _CONSOLES,
    "consoles/{member}": _CONSOLES,
    "os-virtual-interfaces": "belongs to Nova's own networking. Use os-interface",
}
_FIXED_IPS = "is a proxy to the network service. Change the port's fixed_ips, or attach an interface"
REFUSED_ACTIONS = {
    "os-getSPICEConsole": _CONSOLES,
    "os-getRDPConsole": _CONSOLES,
    "addFixedIp": _FIXED_IPS,
    "removeFixedIp": _FIXED_IPS,
    "changePassword": f"{_GUEST_AGENT}. A rebuild takes a new adminPass",
    "resetNetwork": _GUEST_AGENT,
    "trigger_crash_dump": "needs a way to send a guest an NMI, and Cloudsite's drivers have none",
}


class Refused(ComputeView):
    """Not served. The answer says what it would need."""

    listed = False

    @endpoint(any_token=True)
    def get(self, request: ApiRequest, reason: str, member: str = "") -> NoReturn:
        raise BadRequest(reason)

    post = put = delete = get


class RefusedOfServer(ComputeView):
    """Not served. The answer says what it would need."""

    listed = False

    @endpoint(policy=policies.SHOW, target=server_owner)
    def get(self, request: ApiRequest, server_id: str, reason: str, member: str = "") -> NoReturn:
        servers.locate(request.caller, server_id)
        raise BadRequest(reason)

    post = put = delete = get


def _refuse_action(reason: str, caller: Caller, server_id: str) -> None:
    servers.locate(caller, server_id)
    raise BadRequest(reason)


for _name, _why in REFUSED_ACTIONS.items():
    plain_action(_name, policies.SHOW, partial(_refuse_action, f"{_name} {_why}."))

urlpatterns = [
    *(
        route(f"servers/{{server_id}}/{path}", RefusedOfServer, reason=f"{path.partition('/')[0]} {why}.")
        for path, why in _REFUSED_OF_SERVER.items()
    ),
    *(
        route(template, Refused, reason=f"{name} {why}.")
        for name, why in _REFUSED.items()
        for template in (name, f"{name}/{{member}}")
    ),
    subtree(
        "os-hosts/{member}", Refused, reason="Use os-hypervisors to see a host, and os-services to change it."
    ),
]
