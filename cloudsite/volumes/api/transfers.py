"""Offers of a volume to another project."""

from functools import partial
from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, owner_of, route, schemas
from cloudsite.core.http.parameters import FILLED_TEXT
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies
from cloudsite.volumes.actions import transfers
from cloudsite.volumes.api import lists
from cloudsite.volumes.api.schemas import OPTIONAL_TEXT
from cloudsite.volumes.api.service import VolumeView, links
from cloudsite.volumes.models import Transfer
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.queries.lists import TRANSFERS

CREATE = Schema(
    wrapped("transfer", object_of({"volume_id": schemas.UUID, "name": OPTIONAL_TEXT}, "volume_id"))
)
ACCEPT = Schema(wrapped("accept", wrapped("auth_key", FILLED_TEXT)))

transfer_owner = owner_of(lookups.get_transfer, "transfer_id", lookups.owner)


def _brief(request: ApiRequest, transfer: Transfer) -> dict[str, Any]:
    return {
        "id": transfer.id,
        "name": transfer.name,
        "volume_id": transfer.volume_id,
        "links": links(request, "os-volume-transfer", transfer.id),
    }


def present(request: ApiRequest, transfer: Transfer) -> dict[str, Any]:
    return {**_brief(request, transfer), "created_at": precise_time(transfer.created_at)}


class Transfers(VolumeView):
    @endpoint(policy=policies.LIST_TRANSFERS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, TRANSFERS, "transfers", partial(_brief, request))

    @endpoint(policy=policies.CREATE_TRANSFER, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        """Only this answer has the key."""
        fields = request.json(CREATE)["transfer"]
        transfer, key = transfers.offer(request.caller, fields["volume_id"], fields.get("name"))
        return Response({"transfer": {**present(request, transfer), "auth_key": key}}, status=202)


class TransferDetails(VolumeView):
    @endpoint(policy=policies.LIST_TRANSFERS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, TRANSFERS, "transfers", partial(present, request))


class OneTransfer(VolumeView):
    @endpoint(policy=policies.SHOW_TRANSFER, target=transfer_owner)
    def get(self, request: ApiRequest, transfer_id: str) -> Response:
        return Response({"transfer": present(request, lookups.get_transfer(request.caller, transfer_id))})

    @endpoint(policy=policies.DELETE_TRANSFER, target=transfer_owner, status=202)
    def delete(self, request: ApiRequest, transfer_id: str) -> None:
        transfers.withdraw(request.caller, transfer_id)


class Acceptance(VolumeView):
    @endpoint(policy=policies.ACCEPT_TRANSFER, body=ACCEPT)
    def post(self, request: ApiRequest, transfer_id: str) -> Response:
        """The volume and its snapshots become the caller's project's, and count against its quota."""
        transfer = transfers.accept(request.caller, transfer_id, request.json(ACCEPT)["accept"]["auth_key"])
        return Response({"transfer": _brief(request, transfer)}, status=202)


urlpatterns = [
    route("os-volume-transfer", Transfers),
    route("os-volume-transfer/detail", TransferDetails),
    route("os-volume-transfer/{transfer_id}", OneTransfer),
    route("os-volume-transfer/{transfer_id}/accept", Acceptance),
]
