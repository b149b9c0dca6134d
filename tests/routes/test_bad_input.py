"""Spoil each authorisation case's request. The answer is a 4xx in the service's format, with nothing written.

A run tries a seeded sample. BAD_INPUT_SEED picks another, and BAD_INPUT_EFFORT=100 tries nearly everything.
"""

from types import SimpleNamespace

import pytest
from django.urls import resolve

from cloudsite.core.errors import BadRequest
from tests.kit.authorisation import every_scene
from tests.kit.snapshots import snapshot
from tests.routes import mutations

# A wrong password is counted, and a project's default security group is made on first sight.
WRITTEN_BY_A_REFUSAL = {"identity_failedlogins"}
WRITTEN_BY_A_READ = {"network_securitygroup", "network_rule"}


def complaint(spoiled, response, written):
    status = response.status_code
    if status >= 500:
        return "is a server error"
    if status < 400:
        return None if spoiled.may_succeed else "should have been refused"
    if written := set(written) - (
        WRITTEN_BY_A_READ if spoiled.request.method == "GET" else WRITTEN_BY_A_REFUSAL
    ):
        return f"was refused, yet changed {written}"
    if spoiled.request.method != "HEAD" and not in_its_services_format(response):
        return "is not in the service's error format"
    return None


def in_its_services_format(response):
    """Each service wraps an error in one key. Nova's depends on the status."""
    service = resolve(response.wsgi_request.path).func.cls.service
    error = BadRequest("")
    error.status = response.status_code
    request = SimpleNamespace(microversion=(0, 0), base_url="", path="", META={})
    if not response["Content-Type"].startswith("application/json"):
        return False
    return response.json().keys() == service.error_body(error, request).keys()


@pytest.mark.parametrize("scene", every_scene(), ids=lambda scene: scene.name)
def test_bad_input_is_refused_cleanly(scene, cloud, request, caplog):
    people, things = scene.set_up(request)
    wrong = []
    with snapshot(cloud) as before:
        # A route that is always refused, since Cloudsite lacks what it needs, reads no input.
        for case in (case for case in scene.cases if case.allowed and (case.status or 0) < 400):
            for spoiled in mutations.sample(case, case.request(things)):
                caplog.clear()
                response = spoiled.request.send(people[case.allowed[0]])
                if problem := complaint(spoiled, response, before.restore()):
                    causes = [repr(record.exc_info[1])[:150] for record in caplog.records if record.exc_info]
                    wrong.append(f"{case} with {spoiled.how}: {response.status_code} {problem} {causes}")
                if "without checking" in caplog.text:
                    wrong.append(f"{case} with {spoiled.how}: its action skipped the declared policy")
    assert not wrong, "\n".join(wrong)
