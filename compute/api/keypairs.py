"""Keypairs."""

from typing import Any

from cloudsite.core.db.pages import Page
from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint, route
from cloudsite.core.http.parameters import NAME, TEXT
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.values import precise_time
from compute import versions
from compute.actions import keypairs as actions
from compute.api.service import PAGER, ComputeView, refuse_unknown_parameters
from compute.models import Keypair, KeyType
from compute.policies import keypairs as policies
from compute.queries import keypairs


def _new_keypair(version: Version) -> dict[str, Any]:
    imported_only = version >= versions.IMPORTED_KEYPAIRS_ONLY
    fields: dict[str, Any] = {
        "name": {**NAME, "pattern": "^[a-zA-Z0-9@._ -]+$" if imported_only else "^[a-zA-Z0-9_ -]+$"},
        "public_key": {"type": "string", "maxLength": 65535},
    }
    if version >= versions.KEYPAIR_TYPES:
        fields["type"] = {"type": "string", "enum": KeyType.values}
    if version >= versions.KEYPAIRS_OF_OTHER_USERS:
        fields["user_id"] = TEXT
    required = ["name", "public_key"] if imported_only else ["name"]
    return wrapped("keypair", object_of(fields, *required))


CREATE = Schema(_new_keypair)


class Keypairs(ComputeView):
    """A user's public keys, to be placed in new servers."""

    @endpoint(policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        refuse_unknown_parameters(request, "user_id", "marker", "limit")
        paging = PAGER.read(request, since=versions.KEYPAIR_PAGING)
        found = keypairs.page(request.caller, _owner(request), paging.marker, paging.limit)
        shown = [{"keypair": _brief(request, keypair)} for keypair in found]
        page = Page.cut_at(paging.limit, found)
        return PAGER.reply(request, "keypairs", shown, page, lambda each: each.name)

    @endpoint(policy=policies.CREATE, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        fields = request.json(CREATE)["keypair"]
        name, kind, owner = fields["name"], fields.get("type", KeyType.SSH), fields.get("user_id")
        secret = {}
        if "public_key" in fields:
            keypair = actions.import_key(request.caller, name, fields["public_key"], kind, owner)
        else:
            keypair, secret["private_key"] = actions.generate(request.caller, name, kind, owner)
        shown = _brief(request, keypair) | {"user_id": keypair.user_id} | secret
        return Response({"keypair": shown}, 201 if request.microversion >= versions.KEYPAIR_TYPES else 200)


class OneKeypair(ComputeView):
    """One keypair, by its name."""

    @endpoint(policy=policies.SHOW, deferred=True)
    def get(self, request: ApiRequest, name: str) -> Response:
        refuse_unknown_parameters(request, "user_id")
        keypair = keypairs.find(request.caller, name, _owner(request))
        record = {
            "id": keypair.pk,
            "user_id": keypair.user_id,
            "created_at": precise_time(keypair.created_at),
            "updated_at": None,
            "deleted": False,
            "deleted_at": None,
        }
        return Response({"keypair": _brief(request, keypair) | record})

    @endpoint(policy=policies.DELETE, deferred=True)
    def delete(self, request: ApiRequest, name: str) -> Response:
        refuse_unknown_parameters(request, "user_id")
        actions.delete(request.caller, name, _owner(request))
        return Response(status=204 if request.microversion >= versions.KEYPAIR_TYPES else 202)


def _owner(request: ApiRequest) -> str | None:
    return request.query.get("user_id") if request.microversion >= versions.KEYPAIRS_OF_OTHER_USERS else None


def _brief(request: ApiRequest, keypair: Keypair) -> dict[str, Any]:
    shown = {"name": keypair.name, "public_key": keypair.public_key, "fingerprint": keypair.fingerprint}
    return shown | {"type": keypair.type} if request.microversion >= versions.KEYPAIR_TYPES else shown


urlpatterns = [route("os-keypairs", Keypairs), route("os-keypairs/{name}", OneKeypair)]
