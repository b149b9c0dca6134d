"""What is special about a browser's requests, and about every page."""

import re

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from cloudsite.core import microversions
from cloudsite.core.http.middleware import View

VERSION_COOKIE = "cloudsite_version_"
"""Followed by a service's name. The browsable API's picker sets it."""

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def browsers(view: View) -> View:
    def serve(request: HttpRequest) -> HttpResponseBase:
        if "HTTP_COOKIE" in request.META and "HTTP_X_AUTH_TOKEN" not in request.META:
            _ask_for_chosen_versions(request)
        response = view(request)
        if response.get("Content-Type", "").startswith("text/html"):
            for name, value in PAGE_HEADERS.items():
                response.setdefault(name, value)
        return response

    return serve


def _ask_for_chosen_versions(request: HttpRequest) -> None:
    """A link cannot send a header. Unless one was picked, a browser gets the version with the most in it."""
    if "text/html" in request.META.get("HTTP_ACCEPT", "") and not any(
        "API_VERSION" in k for k in request.META
    ):
        chosen = {name: request.COOKIES.get(VERSION_COOKIE + name, "") for name in microversions.declared}
        request.META["HTTP_OPENSTACK_API_VERSION"] = ", ".join(
            f"{name} {text if re.fullmatch(r'[0-9]+[.][0-9]+', text) else 'latest'}"
            for name, text in chosen.items()
        )
