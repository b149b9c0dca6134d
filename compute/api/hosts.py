"""`os-hosts`, which 2.43 removed in favour of services and hypervisors."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, endpoint, route
from compute import versions
from compute.api.service import ComputeView
from compute.policies import hosts as policies
from compute.queries import services


class Hosts(ComputeView):
    """The enabled hosts and workers, with their zones."""

    @endpoint(policy=policies.LIST_HOSTS, until=versions.NO_HOSTS_API)
    def get(self, request: ApiRequest) -> Response:
        zone = request.query.get("zone")
        found = [each for each in services.enabled(request.caller) if not zone or each.zone == zone]
        return Response({"hosts": [_present(service) for service in found]})


def _present(service: services.ServiceRecord) -> dict[str, Any]:
    return {"host_name": service.host, "service": service.binary.removeprefix("nova-"), "zone": service.zone}


urlpatterns = [route("os-hosts", Hosts)]
