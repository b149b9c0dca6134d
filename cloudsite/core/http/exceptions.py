"""DRF's exception handler: any error, ours, DRF's or a bug, in the format of the view's service."""

import logging
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http.response import HttpResponseBase
from rest_framework import exceptions, views

from cloudsite.core import context
from cloudsite.core.errors import BadRequest, CloudError, MethodNotAllowed, TooManyRequests, Unauthorized
from cloudsite.core.http.request import NEEDS_AUTHENTICATION
from cloudsite.core.http.views import ApiView

log = logging.getLogger(__name__)


def exception_handler(exc: Exception, handler_context: Mapping[str, Any]) -> HttpResponseBase | None:
    view = handler_context["view"]
    if not isinstance(view, ApiView):
        return views.exception_handler(exc, dict(handler_context))
    error, request = _as_cloud_error(exc), view.request
    if isinstance(error, MethodNotAllowed):
        error.headers.setdefault("Allow", ", ".join(view.methods_at(request.microversion)))
    if isinstance(error, Unauthorized):
        error.headers.setdefault("WWW-Authenticate", f'Keystone uri="{request.base_url}/identity"')
    return view.service.error_response(error, request)


def _as_cloud_error(error: Exception) -> CloudError:
    if isinstance(error, CloudError):
        return error
    if isinstance(error, SuspiciousOperation):
        return BadRequest(str(error))
    if isinstance(error, exceptions.NotAuthenticated):
        return Unauthorized(NEEDS_AUTHENTICATION)
    if isinstance(error, exceptions.AuthenticationFailed):
        return Unauthorized(str(error.detail))
    if isinstance(error, exceptions.Throttled):
        throttled = TooManyRequests(str(error.detail))
        # A throttle need not know how long. Clients retry only when they are told.
        throttled.headers["Retry-After"] = str(max(getattr(error, "wait", None) or 0, 1))
        return throttled
    if isinstance(error, exceptions.APIException):
        refusal = CloudError(str(error.detail))
        refusal.status = error.status_code
        return refusal
    log.error("Unexpected error", exc_info=error)
    request_id = context.current().request_id
    return CloudError(f"Unexpected error. The operator can find it in the log under {request_id}.")
