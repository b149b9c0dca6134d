"""Older clients of Nova and Cinder put their project's id in each path. The same views serve those paths."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import resolve

from cloudsite.core.errors import BadRequest
from cloudsite.core.http.request import ApiRequest

PROJECT_IN_URL = "cloudsite.project_in_url"
PROJECT = "(?P<project_id>[0-9a-f]{32})/"
REST = "(?P<path>(?![0-9a-f]{32}/).+)"


def serve(request: HttpRequest, root: str, path: str, project_id: str | None = None) -> HttpResponseBase:
    """The view of a pattern that ends in `PROJECT` and `REST`. The path's present form is under `root`."""
    request.META[PROJECT_IN_URL] = project_id
    match = resolve(f"{root}/{path}")
    response: HttpResponseBase = match.func(request, **match.kwargs)
    return response


def require_own_project(request: ApiRequest) -> None:
    if (named := request.META.get(PROJECT_IN_URL)) and named != request.caller.project_id:
        raise BadRequest(f"Malformed request URL: its project {named} is not the token's.")
