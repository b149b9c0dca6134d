"""Cloudsite's own API, under /cloudsite/v1/: what OpenStack's bodies have no room for."""

from cloudsite.core.http.service import Service
from cloudsite.core.http.views import ApiView

NATIVE = Service("cloudsite")


class NativeView(ApiView):
    service = NATIVE
