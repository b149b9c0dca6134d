"""Back ends. Each is what Cinder calls a pool, a service and a host. The `storage` command changes them."""

from typing import Any

from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies, versions
from cloudsite.volumes.api.service import VolumeView, pool_name
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.models import Backend
from cloudsite.volumes.queries import lookups, pools
from cloudsite.volumes.store.backends import RESERVED_SHARE, capabilities

_BINARY = "cinder-volume"


class Zones(VolumeView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        zones = [{"zoneName": name, "zoneState": {"available": up}} for name, up in pools.zones().items()]
        return Response({"availabilityZoneInfo": zones})


class Pools(VolumeView):
    """With `detail`, what extra specs each back end matches, and its room."""

    @endpoint(policy=policies.LIST_POOLS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        detail, version = request.flag("detail"), request.microversion
        asked = {name: request.query[name] for name in request.query if name != "detail"}
        wanted: list[dict[str, Any]] = [asked] if version >= versions.POOL_FILTERS else []
        if "name" in asked:
            asked["volume_backend_name"] = _backend_in(str(asked.pop("name")))
        if version >= versions.POOLS_OF_TYPE and "volume_type" in asked:
            wanted.append(lookups.get_type(request.caller, str(asked.pop("volume_type"))).extra_specs)
        found = pools.search(request.caller, policies.LIST_POOLS, *wanted)
        return Response({"pools": [_pool(each) if detail else {"name": pool_name(each)} for each in found]})


class Capabilities(VolumeView):
    @endpoint(policy=policies.SHOW_CAPABILITIES)
    def get(self, request: ApiRequest, name: str) -> Response:
        backend = pools.get(request.caller, policies.SHOW_CAPABILITIES, _backend_in(name))
        shown: dict[str, Any] = {
            **capabilities(backend),
            **dict.fromkeys(("description", "display_name", "visibility")),
            "namespace": f"OS::Storage::Capabilities::{backend.name}",
            "pool_name": backend.name,
            "driver_version": str(RELEASE),
            "properties": {},
            "replication_targets": [],
        }
        return Response(shown)


class Services(VolumeView):
    """Whether each back end passed its last check."""

    @endpoint(policy=policies.LIST_SERVICES)
    def get(self, request: ApiRequest) -> Response:
        shown = [_service(request, each) for each in pools.search(request.caller, policies.LIST_SERVICES)]
        for name in ("host", "binary"):
            shown = [each for each in shown if request.query.get(name, each[name]) == each[name]]
        return Response({"services": shown})


class Hosts(VolumeView):
    @endpoint(policy=policies.LIST_HOSTS)
    def get(self, request: ApiRequest) -> Response:
        found, zone = pools.search(request.caller, policies.LIST_HOSTS), request.query.get("zone")
        return Response({"hosts": [_host(each) for each in found if zone in (None, each.zone)]})


class OneHost(VolumeView):
    """How much a back end holds."""

    @endpoint(policy=policies.LIST_HOSTS)
    def get(self, request: ApiRequest, name: str) -> Response:
        totals = {"host": name, "project": "(total)"}
        held = pools.holdings(pools.get(request.caller, policies.LIST_HOSTS, name))
        for kind, (count, size) in zip(("volume", "snapshot"), held, strict=True):
            totals |= {f"{kind}_count": str(count), f"total_{kind}_gb": str(size)}
        return Response({"host": [{"resource": totals}]})


def _backend_in(pool: str) -> str:
    return pool.partition("@")[0]


def _pool(backend: Backend) -> dict[str, Any]:
    room = {
        "total_capacity_gb": round(backend.total_bytes / GIB, 2),
        "free_capacity_gb": round(backend.free_bytes / GIB, 2),
        "reserved_percentage": round(RESERVED_SHARE * 100),
        "thin_provisioning_support": True,
        "timestamp": precise_time(backend.checked_at),
    }
    return {"name": pool_name(backend), "capabilities": capabilities(backend) | room}


def _service(request: ApiRequest, backend: Backend) -> dict[str, Any]:
    return {
        "binary": _BINARY,
        "host": backend.name,
        "zone": backend.zone,
        "state": "down" if backend.problem else "up",
        "status": "disabled" if backend.disabled else "enabled",
        "disabled_reason": None,
        "updated_at": precise_time(backend.checked_at or backend.created_at),
        **({"cluster": None} if request.microversion >= versions.CLUSTERS else {}),
    }


def _host(backend: Backend) -> dict[str, Any]:
    return {
        "service": _BINARY,
        "host_name": backend.name,
        "zone": backend.zone,
        "service-status": "unavailable" if backend.problem else "available",
        "service-state": "disabled" if backend.disabled else "enabled",
        "last-update": precise_time(backend.checked_at),
    }


urlpatterns = [
    route("os-availability-zone", Zones),
    route("scheduler-stats/get_pools", Pools),
    route("capabilities/{name}", Capabilities),
    route("os-services", Services),
    route("os-hosts", Hosts),
    route("os-hosts/{name}", OneHost),
]
