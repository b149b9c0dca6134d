"""Services: each host as a `nova-compute`, and each worker as a `nova-conductor`.

`os-hosts` and the availability zones list them too. A zone is available while any of its hosts is enabled.
"""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.errors import BadRequest, InvalidField, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint, route
from cloudsite.core.http.parameters import BOOLEAN, FILLED_TEXT, as_boolean
from cloudsite.core.http.schemas import object_of
from cloudsite.core.values import precise_time
from compute import states, versions
from compute.actions import hosts as host_actions
from compute.actions import services as actions
from compute.api.parameters import HOST_NAME, check_identifier
from compute.api.service import ComputeView, refuse_unknown_parameters
from compute.policies import hosts as policies
from compute.policies.aggregates import LIST_ZONES, ZONE_DETAILS
from compute.queries import hosts, services
from compute.store import zones


def _change(version: Version) -> dict[str, Any]:
    if version >= versions.SERVICE_UUIDS:
        status = {"type": "string", "enum": ["enabled", "disabled"]}
        return object_of({"status": status, "disabled_reason": FILLED_TEXT, "forced_down": BOOLEAN})
    fields = {"host": HOST_NAME, "binary": FILLED_TEXT, "disabled_reason": FILLED_TEXT}
    if version >= versions.FORCED_DOWN:
        fields["forced_down"] = BOOLEAN
    return object_of(fields, "host", "binary")


CHANGE = Schema(_change)


class Services(ComputeView):
    """Hosts and workers, and whether they are up."""

    @endpoint(policy=policies.LIST_SERVICES, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        refuse_unknown_parameters(request, "host", "binary")
        host, binary = request.query.get("host"), request.query.get("binary")
        partial = request.microversion >= versions.PARTIAL_RECORDS and host is None and binary is None
        found = services.search(request.caller, host=host, binary=binary, with_unknown=partial)
        rows = [_present(request.microversion, service) for service in found.known]
        rows += (
            {"binary": services.COMPUTE, "host": name, "status": states.UNKNOWN}
            for name in found.unknown_hosts
        )
        return Response({"services": rows})


class OneService(ComputeView):
    """Enable, disable, force down or remove a host. Before 2.53 a PUT's path names the change."""

    @endpoint(policy=policies.UPDATE_SERVICE, deferred=True, body=CHANGE)
    def put(self, request: ApiRequest, service_id: str) -> Response:
        change = _change_by_id if request.microversion >= versions.SERVICE_UUIDS else _change_by_name
        return Response({"service": change(request, service_id, request.json(CHANGE))})

    @endpoint(policy=policies.DELETE_SERVICE)
    def delete(self, request: ApiRequest, service_id: str) -> None:
        check_identifier("service_id", service_id, is_uuid=request.microversion >= versions.SERVICE_UUIDS)
        actions.delete(request.caller, service_id)


def _change_by_id(request: ApiRequest, service_id: str, body: Mapping[str, Any]) -> dict[str, Any]:
    check_identifier("service_id", service_id, is_uuid=True)
    mapping = actions.changeable(request.caller, service_id)
    if "disabled_reason" in body and body.get("status") != "disabled":
        raise InvalidField("disabled_reason", "It can be given only with the status disabled.")
    if not body:
        raise BadRequest("No updates were requested. Give status or forced_down.")
    host = host_actions.set_status(
        request.caller,
        mapping,
        disabled=body["status"] == "disabled" if "status" in body else None,
        reason=body.get("disabled_reason"),
        forced_down=as_boolean(body["forced_down"]) if "forced_down" in body else None,
    )
    return _present(request.microversion, services.of_host(host, zones.zone_of(host.name)))


def _change_by_name(request: ApiRequest, change: str, body: Mapping[str, Any]) -> dict[str, Any]:
    def given(field: str) -> Any:
        if field not in body:
            raise InvalidField(field, f"It is required to {change}.")
        return body[field]

    request.caller.require(policies.UPDATE_SERVICE)
    shown: dict[str, Any]
    arguments: dict[str, Any]
    if change in ("enable", "disable"):
        arguments, shown = {"disabled": change == "disable"}, {"status": f"{change}d"}
    elif change == "disable-log-reason":
        reason = given("disabled_reason")
        arguments = {"disabled": True, "reason": reason}
        shown = {"status": "disabled", "disabled_reason": reason}
    elif change == "force-down" and request.microversion >= versions.FORCED_DOWN:
        arguments = shown = {"forced_down": as_boolean(given("forced_down"))}
    else:
        raise NotFound("Unknown action. Use enable, disable, disable-log-reason or, from 2.11, force-down.")
    if body["binary"] != services.COMPUTE:
        raise actions.only_compute(body["binary"])
    host_actions.set_status(request.caller, hosts.mapping_named(body["host"]), **arguments)
    return {"host": body["host"], "binary": body["binary"], **shown}


def _present(version: Version, service: services.ServiceRecord) -> dict[str, Any]:
    shown = {
        "id": service.uuid if version >= versions.SERVICE_UUIDS else service.id,
        "binary": service.binary,
        "host": service.host,
        "zone": service.zone,
        "status": "disabled" if service.disabled else "enabled",
        "state": "up" if service.up else "down",
        "updated_at": precise_time(service.updated_at),
        "disabled_reason": service.disabled_reason,
    }
    return shown | {"forced_down": service.forced_down} if version >= versions.FORCED_DOWN else shown


class Hosts(ComputeView):
    """The enabled hosts and workers, with their zones."""

    @endpoint(policy=policies.LIST_HOSTS, until=versions.NO_HOSTS_API)
    def get(self, request: ApiRequest) -> Response:
        zone = request.query.get("zone")
        rows = [
            {"host_name": each.host, "service": each.binary.removeprefix("nova-"), "zone": each.zone}
            for each in services.enabled(request.caller)
            if not zone or each.zone == zone
        ]
        return Response({"hosts": rows})


class Zones(ComputeView):
    """The zones that a server can ask for."""

    @endpoint(policy=LIST_ZONES)
    def get(self, request: ApiRequest) -> Response:
        found = services.zone_availability(request.caller)
        return Response({"availabilityZoneInfo": [_zone(*zone) for zone in found.items()]})


class ZoneDetails(ComputeView):
    """Zones with their hosts."""

    @endpoint(policy=ZONE_DETAILS)
    def get(self, request: ApiRequest) -> Response:
        rows = [
            _zone(name, any(not each.disabled for each in found), dict(map(_in_zone, found)))
            for name, found in services.by_zone(request.caller).items()
        ]
        return Response({"availabilityZoneInfo": rows})


def _zone(name: str, available: bool, hosts: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"zoneName": name, "zoneState": {"available": available}, "hosts": hosts}


def _in_zone(service: services.ServiceRecord) -> tuple[str, dict[str, Any]]:
    state = {"available": service.up, "active": not service.disabled}
    return service.host, {service.binary: {**state, "updated_at": precise_time(service.updated_at)}}


urlpatterns = [
    route("os-services", Services),
    route("os-services/{service_id}", OneService),
    route("os-hosts", Hosts),
    route("os-availability-zone", Zones),
    route("os-availability-zone/detail", ZoneDetails),
]
