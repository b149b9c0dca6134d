"""Code that was written against release 2's HTTP modules still works."""

import pytest
from rest_framework.test import APIRequestFactory

from cloudsite.core.errors import Conflict
from cloudsite.core.http import Service
from cloudsite.core.http.views import ApiView, endpoint
from cloudsite.web import page, sitemap
from cloudsite.web.highlighting import highlight
from compute.api.server_actions import registry
from compute.policies import servers as policies
from compute.queries import servers
from tests.kit.compute import act
from tests.routes.test_browsing import browser_of


def test_a_server_action_that_names_no_policy_is_authorised_by_its_handler(member, reader, boot, monkeypatch):
    monkeypatch.setattr(registry.ACTIONS, "registered", {})

    @registry.server_action("wave")
    def wave(request, server_id, arguments):
        servers.locate(request.caller, server_id, policies.DELETE)

    server = boot(member)
    act(member, server, "wave")
    act(reader, server, "wave", status=403)
    assert registry.ACTIONS.registered["wave"].versions.since is None


def test_the_parts_of_a_page_take_the_same_arguments(member):
    answer = browser_of(member).get("/compute/v2.1/flavors")
    view, request = (answer.renderer_context[name] for name in ("view", "request"))
    assert "<h1>Flavors</h1>" in page.render(answer.data, view, request, answer)
    assert sitemap.readable("/compute/v2.1/flavors") and not sitemap.readable("/login")
    listed = '{\n  "kites": [\n    {\n      "id": "a"\n    }\n  ]\n}'
    assert 'href="/kites/a"' in highlight(listed, "http://cloud", lambda id: f"/kites/{id}")


class Kites(Service):
    def error_body(self, error, request):
        return {"kiteFault": super().error_body(error, request)["error"]["message"]}

    def headers(self, request):
        return super().headers(request) | {"X-Wind": "west"}


class KitesWithoutTheBaseConstructor(Kites):
    def __init__(self, name):
        self.name, self.versions = name, None


@pytest.mark.parametrize("subclass", [Kites, KitesWithoutTheBaseConstructor])
def test_a_subclass_of_service_shapes_its_views_errors_and_headers(subclass):
    class Kite(ApiView):
        service = subclass("kites")

        @endpoint(public=True)
        def get(self, request):
            raise Conflict("It is in a tree.")

    answer = Kite.as_view()(APIRequestFactory().get("/kite"))
    assert (answer.status_code, answer["X-Wind"]) == (409, "west")
    assert answer.data == {"kiteFault": "It is in a tree."}
