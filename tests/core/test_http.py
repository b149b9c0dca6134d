"""What every API view gets from core, shown on a service made up for the purpose."""

import pytest

from cloudsite.core import microversions as registry
from cloudsite.core.fleet import members
from cloudsite.core.http import ApiView, Microversions, Response, Schema, Service, endpoint, fallback, route
from cloudsite.core.http.schemas import object_of
from cloudsite.core.models import Process
from tests.kit.api import Api

VERSIONS = Microversions("toys", legacy_header="X-Toys-Version")
del registry.declared["toys"]
VERSIONS.add("1.0", "The first.")
DELETING = VERSIONS.add("1.1", "Deleting.")
TOY = Schema(
    object_of(
        {"name": {"type": "string", "pattern": "^[a-z]+$"}, "password": {"type": "integer"}},
        "name",
        others=True,
    )
)


class Toys(ApiView):
    service = Service("toys", VERSIONS)
    public = True

    def get(self, request):
        return Response({"limit": request.page_size(), "all": request.flag("all")})

    def post(self, request):
        return Response(request.json(TOY), status=201)

    def put(self, request):
        raise KeyError("the database password")

    @endpoint(since=DELETING)
    def delete(self, request):
        return Response(status=204)


urlpatterns = [route("toys", Toys), fallback("toys", Toys.service)]
pytestmark = pytest.mark.urls(__name__)
api = Api()


@pytest.mark.parametrize(
    ("headers", "status", "served"),
    [
        ({}, 200, "1.0"),
        ({"OpenStack-API-Version": "compute 2.9, toys 1.1"}, 200, "1.1"),
        ({"OpenStack-API-Version": "toys latest"}, 200, "1.1"),
        ({"X-Toys-Version": "1.1"}, 200, "1.1"),
        ({"X-Toys-Version": "1.2"}, 406, None),
        ({"X-Toys-Version": "one"}, 400, None),
    ],
)
def test_the_microversion_is_negotiated_and_echoed(headers, status, served):
    assert api.get("/toys", headers=headers, status=status).get("X-Toys-Version") == served


def test_a_mixed_fleet_offers_only_the_versions_that_all_of_it_has(monkeypatch):
    monkeypatch.setattr(members, "_fleet", members.Fleet((Process(api_maxima={"toys": [1, 0]}),)))
    assert api.at("toys latest").get("/toys")["X-Toys-Version"] == "1.0"
    api.at("toys 1.1").get("/toys", status=406)


def test_a_method_exists_only_from_its_version():
    api.delete("/toys", status=404)
    assert "Content-Type" not in api.at("toys 1.1").delete("/toys", status=204)
    assert api.patch("/toys", status=405)["Allow"] == "GET, POST, PUT"


@pytest.mark.parametrize("accept", ["", "text/html", "application/xml"])
def test_clients_get_json_whatever_they_accept(accept):
    assert api.get("/toys/", headers={"Accept": accept}, status=200)["Content-Type"] == "application/json"


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (b"", 400, "the body is empty"),
        (b"{", 400, "Malformed JSON"),
        (b'{"name": "\\ud800"}', 400, "Malformed JSON"),
        (b"{}", 400, "'name' is a required property"),
        (b'{"name": 5}', 400, "field/attribute name."),
        (b'{"name": "top\\n"}', 400, "does not match"),
        (b'{"name": "a", "x": [{"y": "\\u0000"}]}', 400, "x.0.y. It must not contain a NUL"),
        (b'{"name": "a", "x": 18446744073709551615}', 400, "x. The number is too large"),
        (b'{"x": ' + b"[" * 40 + b"]" * 40 + b"}", 400, "nested more than 32"),
        (b"[" * 100_000, 400, "Malformed JSON"),
        (b" " * 1_048_577, 413, "larger than the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_body_is_refused_by_name(body, status, said):
    assert said in api.post("/toys", data=body, status=status).json()["error"]["message"]


@pytest.mark.parametrize("query", ["limit=-1", "limit=x", "limit=%C2%B2", "all=perhaps", "all=%00"])
def test_a_bad_parameter_is_refused_by_name(query):
    assert query.split("=")[0] in api.get(f"/toys?{query}", status=400).json()["error"]["message"]


def test_an_error_never_quotes_a_password():
    assert b"hunter2" not in api.post("/toys", {"name": "a", "password": "hunter2"}, status=400).content


def test_a_bug_gives_the_request_id_and_no_details(caplog):
    response = api.put("/toys", status=500)
    assert response["X-OpenStack-Request-Id"] in response.json()["error"]["message"]
    assert b"password" not in response.content and "KeyError" in caplog.text


def test_an_unknown_host_name_is_refused_with_the_remedy():
    assert b"CLOUDSITE_ALLOWED_HOSTS" in api.get("/toys", headers={"Host": "elsewhere"}, status=400).content


@pytest.mark.urls("cloudsite.urls")
def test_health_needs_no_token(cloud):
    assert api.get("/healthz", status=200).json()["status"] == "ok"
