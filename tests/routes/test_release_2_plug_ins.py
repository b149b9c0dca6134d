"""Code that was written against release 2's HTTP modules still works."""

from cloudsite.web import page, sitemap
from cloudsite.web.highlighting import highlight
from compute.api.server_actions import registry
from compute.policies import servers as policies
from compute.queries import servers
from tests.kit.compute import act
from tests.routes.test_browsing import browser_of


def test_a_server_action_that_names_no_policy_is_authorised_by_its_handler(member, reader, boot, monkeypatch):
    monkeypatch.setattr(registry, "registered", {})

    @registry.server_action("wave")
    def wave(request, server_id, arguments):
        servers.locate(request.caller, server_id, policies.DELETE)

    server = boot(member)
    act(member, server, "wave")
    act(reader, server, "wave", status=403)
    assert registry.registered["wave"].versions.since is None


def test_the_parts_of_a_page_take_the_same_arguments(member):
    answer = browser_of(member).get("/compute/v2.1/flavors")
    view, request = (answer.renderer_context[name] for name in ("view", "request"))
    assert "<h1>Flavors</h1>" in page.render(answer.data, view, request, answer)
    assert sitemap.readable("/compute/v2.1/flavors") and not sitemap.readable("/login")
    listed = '{\n  "kites": [\n    {\n      "id": "a"\n    }\n  ]\n}'
    assert 'href="/kites/a"' in highlight(listed, "http://cloud", lambda id: f"/kites/{id}")
