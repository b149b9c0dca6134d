"""Conductors, and the drivers that they have."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from baremetal import fields, policies, raid, versions
from baremetal.api.nodes import INTERFACE_VERSIONS
from baremetal.api.resources import PAGING
from baremetal.api.service import ONE_OF, PAGER, SORTING, BaremetalView, accept_parameters, links, root
from baremetal.drivers.protocol import Driver
from baremetal.queries import conductors
from baremetal.store import drivers
from cloudsite.core.db.pages import Page
from cloudsite.core.errors import BadRequest, InvalidField, NotAcceptable
from cloudsite.core.http import ApiRequest, Response, endpoint

_BRIEF = ("hostname", "conductor_group", "alive")
_FULL = (*_BRIEF, "drivers", "created_at", "updated_at")
_FIELDS = fields.Field("array", fields.list_of(fields.one_of(*_FULL, "links"), len(_FULL) + 1))


class Conductors(BaremetalView):
    @endpoint(policy=policies.CONDUCTOR_GET, since=versions.CONDUCTORS)
    def get(self, request: ApiRequest) -> Response:
        found = conductors.search(request.caller)
        accept_parameters(request, PAGING | dict.fromkeys(("fields", "detail"), versions.BASE))
        request.choice("sort_key", ("id", "hostname"), ONE_OF)
        if SORTING.read(request)[0].descending:
            found.reverse()
        if (marker := request.query.get("marker")) is not None:
            names = [conductor.hostname for conductor in found]
            if marker not in names:
                raise InvalidField("marker", "It must be a conductor's hostname.")
            found = found[names.index(marker) + 1 :]
        size, shown = request.page_size(), _asked_for(request, _FULL if request.flag("detail") else _BRIEF)
        page = Page(found[:size], has_more=len(found) > size)
        rows = [_conductor(request, each, shown) for each in page.rows]
        return PAGER.reply(request, "conductors", rows, page, lambda conductor: conductor.hostname)


class OneConductor(BaremetalView):
    @endpoint(policy=policies.CONDUCTOR_GET, deferred=True, since=versions.CONDUCTORS)
    def get(self, request: ApiRequest, hostname: str) -> Response:
        accept_parameters(request, {"fields": versions.BASE})
        found = conductors.find(request.caller, hostname)
        return Response(_conductor(request, found, _asked_for(request, _FULL)))


class Drivers(BaremetalView):
    @endpoint(policy=policies.DRIVER_GET)
    def get(self, request: ApiRequest) -> Response:
        found = conductors.drivers(request.caller)
        accept_parameters(request, dict.fromkeys(("type", "detail"), versions.DRIVER_TYPES))
        if request.choice("type", ("classic", "dynamic"), ONE_OF) == "classic":
            found = []
        return Response({"drivers": [_driver(request, each, bool(request.flag("detail"))) for each in found]})


class OneDriver(BaremetalView):
    @endpoint(policy=policies.DRIVER_GET)
    def get(self, request: ApiRequest, driver: str) -> Response:
        return Response(_driver(request, conductors.driver(request.caller, driver), detail=True))


class DriverProperties(BaremetalView):
    @endpoint(policy=policies.DRIVER_GET)
    def get(self, request: ApiRequest, driver: str) -> Response:
        return Response(dict(conductors.driver(request.caller, driver).properties))


class LogicalDiskProperties(BaremetalView):
    @endpoint(policy=policies.DRIVER_GET, since=versions.RAID, otherwise=NotAcceptable)
    def get(self, request: ApiRequest, driver: str) -> Response:
        if conductors.driver(request.caller, driver).interfaces["raid"] == ("no-raid",):
            raise BadRequest(f"Driver {driver} does not support RAID configuration.")
        return Response(raid.DESCRIPTIONS)


def _asked_for(request: ApiRequest, default: Sequence[str]) -> Sequence[str]:
    asked = request.query.get("fields")
    return default if asked is None else _FIELDS.clean("fields", asked.split(","))


def _conductor(request: ApiRequest, conductor: conductors.Conductor, shown: Sequence[str]) -> dict[str, Any]:
    whole = asdict(conductor) | {"conductor_group": "", "drivers": list(drivers.DRIVERS)}
    whole["links"] = links(root(request), f"conductors/{conductor.hostname}")
    return {name: whole[name] for name in (*shown, "links")}


def _driver(request: ApiRequest, driver: Driver, detail: bool) -> dict[str, Any]:
    version, path = request.microversion, f"drivers/{driver.name}"
    body: dict[str, Any] = {
        "name": driver.name,
        "hosts": conductors.Ring().names,
        "links": links(root(request), path),
    }
    if version >= versions.STATE_LINKS:
        body["properties"] = links(root(request), f"{path}/properties")
    if version >= versions.DRIVER_TYPES:
        body["type"] = "dynamic"
        for interface, choices in drivers.choices(driver).items() if detail else ():
            if INTERFACE_VERSIONS[interface] <= max(version, versions.INTERFACES):
                body[f"default_{interface}_interface"] = choices[0]
                body[f"enabled_{interface}_interfaces"] = choices
    return body
