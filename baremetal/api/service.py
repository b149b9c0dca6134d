"""What every Bare Metal reply shares: version headers, links and Ironic's error body."""

from collections.abc import Mapping
from typing import Any

import orjson

from baremetal.versions import VERSIONS
from cloudsite.core.errors import CloudError, InvalidField, NotAcceptable
from cloudsite.core.http import ApiRequest, ApiView, Service, Version
from cloudsite.core.http.microversions import UNVERSIONED


class Ironic(Service):
    def error_body(self, error: CloudError, request: ApiRequest) -> Any:
        blame = "Client" if error.status < 500 else "Server"
        fault = {"faultcode": blame, "faultstring": error.message, "debuginfo": None}
        return {"error_message": orjson.dumps(fault).decode()}

    def headers(self, request: ApiRequest) -> dict[str, str]:
        return super().headers(request) | {
            "X-OpenStack-Ironic-API-Minimum-Version": str(VERSIONS.minimum),
            "X-OpenStack-Ironic-API-Maximum-Version": str(VERSIONS.maximum),
        }


BAREMETAL = Ironic("baremetal", VERSIONS)


class BaremetalView(ApiView):
    service = BAREMETAL


def root(request: ApiRequest) -> str:
    return f"{request.base_url}/baremetal"


def links(root: str, path: str) -> list[dict[str, str]]:
    return [{"href": f"{root}/v1/{path}", "rel": "self"}, {"href": f"{root}/{path}", "rel": "bookmark"}]


def version_of(request: ApiRequest) -> Version:
    """Cloudsite's own routes have no microversions, and get every feature."""
    return VERSIONS.newest if request.microversion == UNVERSIONED else request.microversion


def needs(request: ApiRequest, since: Version, what: str) -> None:
    if version_of(request) < since:
        raise NotAcceptable(
            f"{what} needs API version {since}, and this request is at {request.microversion}."
        )


def accept_parameters(request: ApiRequest, known: Mapping[str, Version]) -> None:
    """Refuse a query parameter that would be ignored."""
    for name in request.query:
        if name not in known:
            raise InvalidField(name[:64], f"There is no such parameter. There are: {', '.join(known)}.")
        needs(request, known[name], f"The parameter {name}")
