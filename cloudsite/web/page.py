"""Release 2's way to render an answer as a page. `BrowsableRenderer` does the work."""

from typing import Any

from cloudsite.core.http import ApiRequest, ApiView, Response
from cloudsite.web.renderer import BrowsableRenderer


def render(data: Any, view: ApiView, request: ApiRequest, response: Response) -> str:
    context = {"view": view, "request": request, "response": response}
    return BrowsableRenderer().render(data, BrowsableRenderer.media_type, context)
