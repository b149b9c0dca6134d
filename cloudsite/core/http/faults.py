"""The error body of Nova and Cinder: one key, which names the kind of fault."""

from typing import Any

from cloudsite.core.errors import CloudError
from cloudsite.core.http.request import ApiRequest

_FAULT_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    415: "badMediaType",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}


def named_fault(error: CloudError, request: ApiRequest) -> dict[str, Any]:
    fault = {"code": error.status, "message": error.message}
    if error.status == 401:  # In OpenStack this one comes from Keystone's middleware.
        return {"error": {**fault, "title": error.title}}
    return {_FAULT_NAMES.get(error.status, "computeFault"): fault}
