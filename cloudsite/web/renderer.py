"""The browsable API: DRF's renderer, with our template, and forms that are made from JSON Schemas."""

from collections.abc import Mapping
from typing import Any

from rest_framework.renderers import BrowsableAPIRenderer

from cloudsite.core.errors import CloudError
from cloudsite.identity.authentication import csrf
from cloudsite.web import login
from cloudsite.web.highlighting import highlight
from cloudsite.web.middleware import VERSION_COOKIE


class BrowsableRenderer(BrowsableAPIRenderer):
    template = "web/api.html"

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> str:
        assert renderer_context is not None
        view, request, response = (renderer_context[name] for name in ("view", "request", "response"))
        # DRF turns a 204 into a page. A link needs that, but the status of a write is the client's to see.
        if response.status_code == 304 or (response.status_code == 204 and request.method != "GET"):
            return ""
        if response.status_code == 200:
            self.template = getattr(view, "template_name", self.template)
        try:
            request.user  # noqa: B018
        except CloudError:  # The very failure that the page reports.
            request.user = None
        page: str = super().render(data, accepted_media_type, renderer_context)
        csrf.process_response(request._request, response)
        return page

    def get_context(
        self, data: Any, accepted_media_type: str | None, renderer_context: Mapping[str, Any]
    ) -> dict[str, Any]:
        from cloudsite.web.links import Links  # DRF imports this module while it is defining the views.

        view, request, response = (renderer_context[name] for name in ("view", "request", "response"))
        self.links = links = Links(view, request)
        context = super().get_context(data, accepted_media_type, renderer_context)
        found = response.status_code < 400
        writes = [context[f"raw_data_{method}_form"] for method in ("post", "put", "patch")]
        offered = [links.form("GET"), *writes, links.form("DELETE"), *(links.forms_below() if found else ())]
        history = view.service.versions.history if view.service.versions else {}
        return {
            **context,
            **login.account(request._request, request.user),
            "data": data,
            "content": highlight(
                context["content"], request.base_url, links.to_row, links.in_answer, view.row_keys
            ),
            "links": links,
            "nearby": links.nearby() if found else [],
            "forms": list(filter(None, offered)),
            "microversion": str(request.microversion),
            "microversions": [(str(each), change) for each, change in reversed(history.items())],
            "version_cookie": VERSION_COOKIE,
        }

    def get_breadcrumbs(self, request: Any) -> Any:
        return self.links.breadcrumbs()

    def get_raw_data_form(self, data: Any, view: Any, method: str, request: Any) -> Any:
        return self.links.form(method)

    def get_rendered_html_form(self, data: Any, view: Any, method: str, request: Any) -> None:
        """Those are made from serialisers, and these views have none."""
