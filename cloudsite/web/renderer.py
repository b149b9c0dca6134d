from collections.abc import Mapping
from typing import Any

from rest_framework.renderers import BaseRenderer


class BrowsableRenderer(BaseRenderer):
    media_type = "text/html"
    format = "api"

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> str:
        from cloudsite.web import page  # DRF imports this module while it is defining the views.

        assert renderer_context is not None
        view, request, response = (renderer_context[name] for name in ("view", "request", "response"))
        return "" if response.status_code in (204, 304) else page.render(data, view, request, response)
