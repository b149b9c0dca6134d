"""Availability zones. One is available while any of its hosts is enabled."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, endpoint, route
from compute.api.service import ComputeView, precise_time
from compute.policies import aggregates as policies
from compute.queries import services
from compute.queries.services import ServiceRecord


class Zones(ComputeView):
    """The zones that a server can ask for."""

    @endpoint(policy=policies.LIST_ZONES)
    def get(self, request: ApiRequest) -> Response:
        zones = services.zone_availability(request.caller)
        return Response({"availabilityZoneInfo": [_present(*zone) for zone in zones.items()]})


class ZoneDetails(ComputeView):
    """Zones with their hosts."""

    @endpoint(policy=policies.ZONE_DETAILS)
    def get(self, request: ApiRequest) -> Response:
        zones = services.by_zone(request.caller)
        rows = [
            _present(name, any(not each.disabled for each in found)) | {"hosts": _hosts(found)}
            for name, found in zones.items()
        ]
        return Response({"availabilityZoneInfo": rows})


def _present(name: str, available: bool) -> dict[str, Any]:
    return {"zoneName": name, "zoneState": {"available": available}, "hosts": None}


def _hosts(found: list[ServiceRecord]) -> dict[str, Any]:
    return {
        service.host: {
            service.binary: {
                "available": service.up,
                "active": not service.disabled,
                "updated_at": precise_time(service.updated_at),
            }
        }
        for service in found
    }


urlpatterns = [
    route("os-availability-zone", Zones),
    route("os-availability-zone/detail", ZoneDetails),
]
