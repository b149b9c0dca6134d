"""Static files, straight from each app's `static` folder. As a view, it costs API requests nothing."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from whitenoise.middleware import WhiteNoiseMiddleware


def serve(request: HttpRequest, name: str) -> HttpResponse:
    response: HttpResponse = _files()(request)
    return response


@cache
def _files() -> Any:
    return WhiteNoiseMiddleware(
        lambda request: HttpResponseNotFound("No such file.", content_type="text/plain")
    )
