"""Hosts, in Cloudsite's own API, with what each cannot do. No answer holds a host's URI."""

from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, route
from compute.models import Host
from compute.policies import hosts as policies
from compute.queries import hosts, hypervisors
from compute.queries.hypervisors import HypervisorSearch


class NativeHosts(NativeView):
    """Each host's driver, state and warnings, and whether it enforces security groups."""

    @endpoint(policy=policies.LIST_DETAIL)
    def get(self, request: ApiRequest) -> Response:
        found = hypervisors.search(request.caller, policies.LIST_DETAIL, HypervisorSearch())
        return Response({"hosts": [_present(each.host) for each in found]})


def _present(host: Host) -> dict[str, object]:
    return {
        "name": host.name,
        "uuid": host.uuid,
        "cell": host.cell,
        "driver": host.driver,
        "hypervisor_type": host.hypervisor_type,
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host.disabled else "enabled",
        "enforces_security_groups": host.enforces_security_groups,
        "warnings": host.warnings or [],
    }


urlpatterns = [route("hosts", NativeHosts)]
