"""What one request may cost: the work on its body, the memory it leaves, and its wait for a host or a BMC."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.test import Client, RequestFactory
from rest_framework.request import Request
from rest_framework.response import Response

from baremetal.store.simulator import FakeMachine
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import Schema, schemas
from cloudsite.core.http.bodies import MAX_BODY
from compute.drivers.simulator import Simulator
from tests.baremetal.building import ironic, make_node
from tests.console.visiting import CSRF, Visitor
from tests.kit.compute import compute


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/network/v2.0/networks", {"networks": [7] * 200_000}),
        ("/network/v2.0/ports", {"ports": [7] * 101}),
        ("/network/v2.0/networks", {"networks": [["\0"] * 1000] * 101}),
        ("/compute/v2.1/servers", {"server": {"metadata": dict.fromkeys(map(str, range(20_000)), "\0")}}),
        ("/compute/v2.1/servers", {"server": {"networks": [7] * 1001}}),
        ("/identity/v3/auth/tokens", {"auth": {"identity": {"methods": [7] * 1001}}}),
        ("/image/v2/images", {"tags": [7] * 1001}),
    ],
)
def test_too_many_items_are_refused_for_their_number_and_not_for_what_they_are(member, path, body):
    assert "too long" in member.post(path, body, status=400).text


def test_a_bare_metal_list_is_counted_first_too(admin):
    refused = ironic(admin).post(
        "/allocations", {"resource_class": "a", "traits": list(range(51))}, status=400
    )
    assert "50 entries" in refused.text


@pytest.mark.parametrize(
    ("definition", "value"),
    [
        ({"anyOf": [{"items": {"format": "seen"}, "maxItems": 1}]}, [1, 2]),
        ({"additionalProperties": {"format": "seen"}, "maxProperties": 1}, {"a": 1, "b": 2}),
        ({"patternProperties": {".": {"format": "seen"}}, "maxProperties": 1}, {"a": 1, "b": 2}),
        ({"format": "seen", "maxLength": 1}, "ab"),
    ],
)
def test_no_schema_looks_inside_what_is_too_long(definition, value, monkeypatch):
    seen = []
    monkeypatch.setitem(schemas.formats.checkers, "seen", (lambda item: not seen.append(item), ()))
    with pytest.raises(InvalidField):
        Schema(definition).check(value)
    assert not seen


def test_only_someone_logged_in_can_have_a_large_form_stored(member, set_option):
    set_option(MAX_BODY, 1000)
    fields = {"name": "disk", "visibility": "private", "disk_format": "raw"}
    Visitor(member).do("upload-image", file=SimpleUploadedFile("disk", bytes(2000)), **fields)
    anyone = Client(enforce_csrf_checks=True, headers={"Cookie": f"cloudsite_csrf={CSRF}"})
    assert anyone.post("/login", {"file": SimpleUploadedFile("disk", bytes(2000))}).status_code == 400


def test_a_request_and_its_answer_are_freed_with_no_collection(member, boot):
    server = boot(member)

    def held():
        return sum(type(each) is Response or issubclass(type(each), Request) for each in gc.get_objects())

    def serve(method, path, body=b""):
        """As a server does it. The test client's own additions to a response would keep it."""
        request = RequestFactory().generic(method, path, body, "application/json", headers=headers)
        application(request.environ, lambda status, _: statuses.append(status[:3])).close()

    application, headers, statuses = WSGIHandler(), {"X-Auth-Token": member.token}, []
    gc.disable()
    try:
        before = held()
        serve("GET", "/compute/v2.1/servers/detail")
        serve("PUT", f"/compute/v2.1/servers/{server}", b'{"server": {"name": "new"}}')
        assert statuses == ["200", "200"] and held() == before
    finally:
        gc.enable()


@pytest.fixture
def hang(monkeypatch):
    """Sends six requests at once while a method hangs. Four must be refused, and two answered afterwards."""
    monkeypatch.setenv("CLOUDSITE_DIRECT_CALL_WAIT_SECONDS", "0.1")
    released = threading.Event()

    def asking(ask):
        try:
            return ask()
        finally:
            connections.close_all()

    def hang(kind, method, ask, meanwhile):
        real = getattr(kind, method)
        with ThreadPoolExecutor(6, "hung") as threads:

            def hanging(*arguments):
                if threading.current_thread().name.startswith("hung"):
                    released.wait(20)
                return real(*arguments)

            monkeypatch.setattr(kind, method, hanging)
            answers = (each.result() for each in as_completed(threads.submit(asking, ask) for _ in range(6)))
            first = [next(answers) for _ in range(4)]
            meanwhile()
            released.set()
            assert [each.status_code for each in [*first, *answers]] == [503] * 4 + [200] * 2
        assert all(each["Retry-After"] for each in first) and ask().status_code == 200

    return hang


def test_a_hung_host_holds_two_requests_for_console_logs(admin, boot, hang):
    def log_of(server, **options):
        return compute(admin).post(f"/servers/{server}/action", {"os-getConsoleOutput": {}}, **options)

    stuck, free = boot(admin, host="cell1-host1"), boot(admin, host="cell1-host2")
    hang(Simulator, "console_log", lambda: log_of(stuck), lambda: log_of(free, status=200))


def test_a_hung_bmc_holds_two_requests(admin, hang):
    def device_of(node, **options):
        return ironic(admin).get(f"/nodes/{node.uuid}/management/boot_device", **options)

    stuck, free = make_node(), make_node()
    hang(FakeMachine, "boot_device", lambda: device_of(stuck), lambda: device_of(free, status=200))
