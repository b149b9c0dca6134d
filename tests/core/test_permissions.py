"""DRF's permission step, shown on views made up for the purpose. None of their handlers checks anything."""

import pytest
from django.urls import path
from rest_framework.permissions import AllowAny
from rest_framework.views import APIView

from cloudsite.core import microversions as registry
from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiView, Microversions, Response, Schema, Service, endpoint, route
from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, Policy, declared

VERSIONS = Microversions("kites")
VERSIONS.add("1.0", "The first.")
LATER = VERSIONS.add("1.1", "Patching.")
FLY = Policy("kites:fly", ADMIN | PROJECT_MEMBER, "Fly a kite.")
del registry.declared["kites"], declared[FLY.name]
DONE = {"done": True}


def owner(request, path):
    if path["owner"] == "nobody":
        raise NotFound("There is no such kite.")
    return {"project_id": path["owner"]}


class Kites(ApiView):
    service = Service("kites", VERSIONS)

    def get(self, request, owner):
        return Response(DONE)

    @endpoint(policy=FLY, target=owner, body=Schema({"type": "object"}))
    def post(self, request, owner):
        return Response(DONE)

    @endpoint(policy=FLY, deferred=True)
    def put(self, request, owner):
        if "check" in request.query:
            request.caller.require(FLY)
        return Response(DONE)

    @endpoint(policy=FLY, since=LATER)
    def patch(self, request, owner):
        return Response(DONE)

    @endpoint(any_token=True)
    def delete(self, request, owner):
        return Response(DONE)


class OpenKites(Kites):
    permission_classes = [AllowAny]


class Plain(APIView):
    def get(self, request):
        return Response(DONE)


urlpatterns = [
    route("kites/{owner}", Kites),
    route("open/{owner}", OpenKites),
    path("plain", Plain.as_view()),
]
pytestmark = pytest.mark.urls(__name__)


@pytest.mark.parametrize("path", ["/kites/a", "/plain"])
def test_a_view_that_declares_no_permission_is_refused_even_to_an_admin(admin, path):
    assert "declares no permission" in admin.get(path, status=403).text


def test_a_view_may_set_drfs_own_permission_classes(anonymous):
    assert anonymous.get("/open/a", status=200)["OpenStack-API-Version"] == "kites 1.0"


def test_the_policy_is_enforced_before_the_handler_runs(member, reader):
    member.post("/kites/a", {}, status=200)
    assert "kites:fly" in reader.post("/kites/a", {}, status=403).text


def test_any_token_means_any_token(reader, anonymous):
    reader.delete("/kites/a", status=200)
    assert "Keystone" in anonymous.delete("/kites/a", status=401)["WWW-Authenticate"]


def test_each_other_error_comes_before_a_403(anonymous, reader):
    assert "OpenStack-API-Version" not in anonymous.at("kites 1.1").post("/kites/a", {}, status=401)
    anonymous.at("kites 9.9").post("/kites/nobody", [], status=401)
    reader.at("kites 9.9").post("/kites/nobody", [], status=406)
    reader.patch("/kites/a", status=404)
    reader.post("/kites/nobody", [], status=400)
    reader.post("/kites/nobody", {}, status=404)


def test_someone_who_may_act_only_on_others_things_is_judged_on_the_target(member, monkeypatch):
    monkeypatch.setattr(FLY, "default", ~PROJECT_MEMBER)
    member.post("/kites/theirs", {}, status=200)
    member.post(f"/kites/{member.project_id}", {}, status=403)


def test_a_success_is_withheld_if_a_deferred_policy_was_never_checked(member, caplog):
    member.put("/kites/a?check", status=200)
    assert "done" not in member.put("/kites/a", status=403).json()
    assert "without checking kites:fly" in caplog.text


@pytest.mark.parametrize(
    "declaration",
    [
        {"policy": FLY, "public": True},
        {"policy": (FLY, FLY)},
        {"deferred": True},
        {"policy": FLY, "deferred": True, "target": owner},
    ],
)
def test_a_declaration_that_contradicts_itself_is_refused(declaration):
    with pytest.raises(ValueError, match="polic"):
        endpoint(**declaration)
