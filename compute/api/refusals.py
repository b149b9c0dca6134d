"""Routes that need something that Cloudsite lacks. Each answers 400 and names it."""

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, Response, route
from compute.api.service import ComputeView

_VOLUMES = "needs a block storage service (Cinder), and this cloud has none"
_FLOATING_IPS = "needs floating IPs, and this cloud's network service has none"
_SECURITY_GROUPS = "is a proxy to the network service. Use /network/v2.0/security-groups"

_REFUSED = {
    "os-volumes": _VOLUMES,
    "os-snapshots": _VOLUMES,
    "os-assisted-volume-snapshots": _VOLUMES,
    "os-floating-ips": _FLOATING_IPS,
    "os-floating-ip-pools": _FLOATING_IPS,
    "os-security-groups": _SECURITY_GROUPS,
    "os-security-group-rules": _SECURITY_GROUPS,
    "os-baremetal-nodes": "is a proxy to the bare metal service. Use /baremetal/v1/nodes",
    "os-console-auth-tokens": "needs a remote console proxy, and this cloud has none",
    "os-instance_usage_audit_log": "needs a metering service (Ceilometer). Use os-simple-tenant-usage",
    "os-server-external-events": "is for outside network and volume services, and this cloud has none",
}


class Refused(ComputeView):
    """Not served. The answer says what it would need."""

    listed = False

    def get(self, request: ApiRequest, reason: str, member: str = "") -> Response:
        raise BadRequest(reason)

    post = put = delete = get


urlpatterns = [
    *(
        route(template, Refused, reason=f"{name} {why}.")
        for name, why in _REFUSED.items()
        for template in (name, f"{name}/{{member}}")
    ),
    route(
        "os-hosts/{member}", Refused, reason="Use os-hypervisors to see a host, and os-services to change it."
    ),
]
