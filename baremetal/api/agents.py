"""The routes that ironic-python-agent and its machine's BMC call. They take no token of the Identity API."""

import re
from contextlib import suppress
from dataclasses import replace

from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from baremetal import fields, versions
from baremetal.actions import agents as actions
from baremetal.api.service import BAREMETAL, BaremetalView, accept_parameters
from baremetal.queries import agents
from baremetal.sealing import MASK
from baremetal.store.agents import HEARTBEAT_TIMEOUT
from cloudsite.core.errors import Unavailable
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.files import download
from cloudsite.core.http.schemas import object_of, wrapped

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")

_TEXT = {"type": ["string", "null"], "maxLength": 255}
_NUMBER = {"type": ["integer", "null"], "minimum": 0}
_DISK = object_of(
    {
        "name": {"type": "string", "pattern": r"^/dev/[\w/!.-]{1,64}$"},
        "size": {"type": "integer", "minimum": 0},
        "rotational": {"type": "boolean"},
        **dict.fromkeys(("model", "vendor", "serial", "hctl", "by_path", "tran"), _TEXT),
        **dict.fromkeys(("wwn", "wwn_with_extension", "wwn_vendor_extension"), _TEXT),
    },
    *("name", "size"),
    others=True,
)
_INVENTORY = object_of(
    {
        "disks": {"type": "array", "items": _DISK},
        "interfaces": {"type": "array", "items": {"type": "object"}},
        "cpu": object_of({"count": _NUMBER, "architecture": _TEXT}, others=True),
        "memory": object_of({"total": _NUMBER, "physical_mb": _NUMBER}, others=True),
        "boot": {"type": "object"},
    },
    *("disks", "interfaces"),
    others=True,
)
_REPORT = Schema(wrapped("inventory", _INVENTORY) | {"additionalProperties": True})
_HEARTBEAT = Schema(
    object_of(
        {
            "callback_url": {"type": "string", "maxLength": 255},
            "agent_token": {"type": "string", "maxLength": 255},
            "node_ident": {"type": "string"},
            "agent_version": _TEXT,
            "agent_verify_ca": {"type": ["string", "null"], "maxLength": 16384},
        },
        *("callback_url", "agent_token"),
    )
)


class AgentView(BaremetalView):
    listed = False


class Lookup(AgentView):
    @endpoint(public=True, since=versions.AGENT)
    def get(self, request: ApiRequest) -> Response:
        accept_parameters(request, dict.fromkeys(("addresses", "node_uuid"), versions.AGENT))
        addresses = []
        for text in request.query.get("addresses", "").split(","):
            with suppress(ValueError):  # InfiniBand's are longer.
                addresses.append(fields.mac_address(text))
        uuid = agents.look_up(fields.IDENTIFIER.clean("node_uuid", request.query.get("node_uuid")), addresses)
        node = {"uuid": uuid, "properties": {}, "instance_info": {}, "driver_internal_info": {}}
        config = {"heartbeat_timeout": HEARTBEAT_TIMEOUT, "agent_token": MASK, "agent_token_required": True}
        return Response({"node": node, "config": config})


class Heartbeat(AgentView):
    """Ironic takes the node in the body, too."""

    @endpoint(public=True, since=versions.AGENT, body=_HEARTBEAT, status=202)
    def post(self, request: ApiRequest, node: str = "") -> None:
        body = request.json(_HEARTBEAT)
        said = body["agent_token"], body["callback_url"], body.get("agent_verify_ca")
        actions.heartbeat(
            node or body.get("node_ident", ""), *said, sender=request.META.get("REMOTE_ADDR", "")
        )


class NodeHeartbeat(Heartbeat):
    """It takes any microversion, since an agent sends its certificate only at one above our highest."""

    service = replace(BAREMETAL, versions=None)
    endpoints = {"post": endpoint(public=True, body=_HEARTBEAT, status=202)}


class Inventory(AgentView):
    @endpoint(public=True, body=_REPORT)
    def post(self, request: ApiRequest, key: str) -> Response:
        return Response({"uuid": actions.report(key, request.json(_REPORT)["inventory"])})


class Image(AgentView):
    @endpoint(public=True)
    def get(self, request: ApiRequest, key: str) -> HttpResponseBase:
        try:
            return download(agents.image(key), "image")
        except FileNotFoundError:
            raise Unavailable("This API node lacks the image's data. Check CLOUDSITE_IMAGE_DIR.") from None


class Iso(AgentView):
    """Most BMCs read it as a machine reads a disc: a range at a time."""

    @endpoint(public=True)
    def get(self, request: ApiRequest, key: str) -> HttpResponseBase:
        iso = agents.iso(key)
        headers = {"Accept-Ranges": "bytes", "Cache-Control": "no-store"}
        asked = _range(request.headers.get("Range", ""), iso.size)
        start, stop = asked or (0, iso.size)
        if start >= stop:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{iso.size}"})
        if asked:
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{iso.size}"
        return StreamingHttpResponse(
            () if request.method == "HEAD" else iso.chunks(start, stop),
            status=206 if asked else 200,
            content_type="application/octet-stream",
            headers=headers | {"Content-Length": str(stop - start)},
        )


def _range(header: str, size: int) -> tuple[int, int] | None:
    """None unless it is one range of bytes. HTTP lets a server answer any other with the whole."""
    match = _RANGE.fullmatch(header)
    if not (match and any(match.groups())):
        return None
    first, last = match.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size
