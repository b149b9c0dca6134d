"""DRF's throttles run, and each service answers for them in its own format."""

import os
import subprocess
import sys

import pytest
from django.core.cache import cache
from rest_framework.throttling import AnonRateThrottle, BaseThrottle, UserRateThrottle
from rest_framework.views import APIView

from cloudsite.core.http.throttling import REQUESTS_PER_MINUTE
from compute.api.servers import OneServer, Servers
from tests.console.visiting import Visitor
from tests.routes.test_bad_input import in_its_services_format
from tests.routes.test_browsing import browser_of


class OnceAMinute(UserRateThrottle):
    rate = "1/minute"


class OnceAMinuteByAddress(AnonRateThrottle):
    rate = "1/minute"


class Never(BaseThrottle):
    def allow_request(self, request, view):
        return False


@pytest.fixture(autouse=True)
def forget_requests():
    cache.clear()


@pytest.mark.parametrize(
    "path",
    [
        "/compute/v2.1/servers",
        "/placement/resource_providers",
        "/baremetal/v1/nodes",
        "/identity/v3/projects",
        "/image/v2/images",
        "/network/v2.0/networks",
        "/cloudsite/v1/cells",
    ],
)
def test_every_service_answers_429_with_the_time_to_wait(admin, system_admin, monkeypatch, path):
    monkeypatch.setattr(APIView, "throttle_classes", [OnceAMinute])  # Where DRF keeps its setting.
    admin.get(path, status=200)
    refused = admin.get(path, status=429)
    assert 0 < int(refused["Retry-After"]) <= 60
    assert in_its_services_format(refused) and "throttled" in refused.text
    assert system_admin.get(path).status_code != 429


def test_a_throttle_on_one_view_holds_only_there_and_need_not_know_the_wait(member, anonymous, monkeypatch):
    monkeypatch.setattr(Servers, "throttle_classes", [Never])
    refused = member.get("/compute/v2.1/servers", status=429)
    assert refused["Retry-After"] == "1" and refused.json()["overLimit"]["code"] == 429
    member.get("/compute/v2.1/flavors", status=200)
    anonymous.get("/compute/v2.1/servers", status=401)


def test_a_throttled_browser_gets_a_page(member, boot, monkeypatch):
    path = f"/compute/v2.1/servers/{boot(member)}"
    monkeypatch.setattr(APIView, "throttle_classes", [OnceAMinute])
    assert f'href="{path}/metadata"' in browser_of(member).get(path).text
    monkeypatch.setattr(OneServer, "throttle_classes", [Never])
    assert "429 Too Many Requests" in browser_of(member).get(path).text


def test_an_address_is_not_taken_from_a_header_that_nobody_vouches_for(client, monkeypatch):
    monkeypatch.setattr(APIView, "throttle_classes", [OnceAMinuteByAddress])
    claims = ({"X-Forwarded-For": f"198.51.100.{n}"} for n in (1, 2))
    answers = [client.get("/identity/v3", REMOTE_ADDR="192.0.2.1", headers=each) for each in claims]
    assert [answer.status_code for answer in answers] == [200, 429]


def test_a_throttle_in_the_settings_runs(tmp_path):
    """In a process of its own, since DRF reads the setting once."""
    (tmp_path / "throttled.py").write_text(
        "from cloudsite.settings import *\n"
        'REST_FRAMEWORK["DEFAULT_THROTTLE_CLASSES"] = ["rest_framework.throttling.AnonRateThrottle"]\n'
        'REST_FRAMEWORK["DEFAULT_THROTTLE_RATES"] = {"anon": "1/minute"}\n'
        'ALLOWED_HOSTS = ["testserver"]\n'
    )
    script = (
        "import django, django.test; django.setup();"
        "print(*(django.test.Client().get('/identity/v3').status_code for _ in range(2)))"
    )
    environ = {**os.environ, "DJANGO_SETTINGS_MODULE": "throttled", "PYTHONPATH": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", script], env=environ, capture_output=True, text=True)
    assert ran.stdout.split() == ["200", "429"], ran.stderr


def test_a_project_has_one_rate_for_its_users_services_and_console(member, reader, stranger, set_option):
    set_option(REQUESTS_PER_MINUTE, 3)
    member.get("/compute/v2.1/servers", status=200)
    reader.get("/image/v2/images", status=200)
    Visitor(member).panel("servers")
    refused = reader.get("/network/v2.0/networks", status=429)
    assert in_its_services_format(refused) and 0 < int(refused["Retry-After"]) <= 20
    assert 0 < int(Visitor(member).get("/panels/servers", 429)["Retry-After"]) <= 20
    stranger.get("/compute/v2.1/servers", status=200)
    set_option(REQUESTS_PER_MINUTE, 0)
    member.get("/compute/v2.1/servers", status=200)


def test_without_a_token_each_address_has_a_rate_and_health_checks_have_none(cloud, client, set_option):
    set_option(REQUESTS_PER_MINUTE, 1)

    def status(path, address):
        return client.get(path, REMOTE_ADDR=address).status_code

    assert [status("/identity/v3", "192.0.2.8") for _ in range(2)] == [200, 429]
    assert status("/healthz", "192.0.2.8") == status("/identity/v3", "192.0.2.9") == 200
