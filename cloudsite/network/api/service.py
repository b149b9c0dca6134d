from http import HTTPStatus
from typing import Any

from cloudsite.core.errors import CloudError
from cloudsite.core.http import ApiRequest, ApiView, Service

_TYPES = {403: "PolicyNotAuthorized"}


class NetworkService(Service):
    def error_body(self, error: CloudError, request: ApiRequest) -> Any:
        kind = (
            error.code
            or _TYPES.get(error.status)
            or "HTTP" + HTTPStatus(error.status).phrase.replace(" ", "")
        )
        return {"NeutronError": {"type": kind, "message": error.message, "detail": ""}}


NETWORK = NetworkService("network")


class NetworkView(ApiView):
    service = NETWORK
