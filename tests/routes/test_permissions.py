"""Each handler declares the policy that its action enforces, and DRF's check never changes an answer."""

import re

import pytest

from cloudsite.core.http.actions import ActionView
from cloudsite.core.http.permissions import HasPolicy
from cloudsite.core.http.routes import every_route
from cloudsite.core.policy import Caller
from cloudsite.core.policy import declared as every_policy
from tests.kit.authorisation import every_scene
from tests.kit.snapshots import snapshot
from tests.routes import mutations

ROUTES = {(route.method, route.template): route for route in every_route()}
ONLY_OTHERS_THINGS = "not project_id:%(project_id)s or not user_id:%(user_id)s"

# These read no rows, or are always refused, so they call no action and DRF's check is their only one.
WITHOUT_AN_ACTION = re.compile(
    r"/metrics|/compute/v2.1/(extensions.*|os-aggregates/.*/images)"
    r"|/identity/v3/(auth/(catalog|domains)|(services|endpoints|regions|domains|groups).*)"
)
# These parse between DRF's check and the action's, so without the first a bad request would be a 400.
PARSED_AFTER_THE_CHECK = {"GET /compute/v2.1/os-migrations", "DELETE /compute/v2.1/os-services/{service_id}"}
# What these make is the caller's own, so a rule about owners lets in its guarded attributes.
MAKE_ONES_OWN = {
    f"POST {path}"
    for path in (
        *("/compute/v2.1/servers", "/image/v2/images", "/network/v2.0/networks", "/network/v2.0/ports"),
        *("/network/v2.0/routers", "/network/v2.0/floatingips", "/network/v2.0/subnetpools"),
        *("/baremetal/v1/ports", "/baremetal/v1/portgroups"),
    )
}

every = pytest.mark.parametrize("scene", every_scene(), ids=lambda scene: scene.name)


def declaration_of(case):
    view = ROUTES[case.method, case.template].view
    if issubclass(view, ActionView):
        return view.actions.registered[next(iter(case.body))].endpoint
    return view.endpoint_for(case.method)


@pytest.fixture
def override(set_policy):
    return lambda policies, rule: set_policy({policy.name: rule for policy in policies})


def test_every_handler_declares_who_may_call_it():
    declared = ((key, route.view, route.view.endpoint_for(route.method)) for key, route in ROUTES.items())
    assert not [
        key
        for key, view, each in declared
        if not (each.policies or each.any_token or each.public or view.public)
    ]


def test_every_action_declares_its_policy():
    for route in ROUTES.values():
        if issubclass(route.view, ActionView):
            assert not [
                name for name, each in route.view.actions.registered.items() if not each.endpoint.policies
            ]


@every
def test_denying_the_declared_policies_refuses_those_who_were_allowed(
    scene, cloud, request, override, caplog
):
    people, things = scene.set_up(request)
    wrong = []
    with snapshot(cloud) as before:
        for case in scene.cases:
            if case.allowed and (policies := declaration_of(case).policies):
                override(policies, "!")
                status = case.request(things).send(people[case.allowed[-1]]).status_code
                before.restore()
                if status not in (403, 404):
                    wrong.append(f"{case}: {status}")
    assert not wrong, "\n".join(wrong)
    assert "without checking" not in caplog.text


@pytest.mark.long
@every
def test_the_permission_class_answers_as_the_action_alone_would(scene, cloud, request, override):
    people, things = scene.set_up(request)
    wrong = []

    def answer(asked, name):
        response = asked.send(people[name])
        before.restore()
        said = re.sub(r"req-[0-9a-f-]{36}", "", response.text) if response.status_code >= 400 else ""
        return response.status_code, said

    def compare(how, asked, name):
        checked = answer(asked, name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(HasPolicy, "has_permission", lambda *_: True)
            alone = answer(asked, name)
        if checked != alone:
            wrong.append(f"{case}, {how}: {name} got {checked}, and from the action {alone}")

    with snapshot(cloud) as before:
        for case in scene.cases:
            declared, asked = declaration_of(case), case.request(things)
            if not declared.policies or declared.deferred or WITHOUT_AN_ACTION.fullmatch(case.template):
                continue
            override((), "")
            for name in case.refused.keys() - {"anonymous"}:
                compare("by default", asked, name)
            override(declared.policies, ONLY_OTHERS_THINGS)
            for name in people.keys() & {"admin", "member"}:
                compare("allowed only others' things", asked, name)
            if case.allowed and f"{case.method} {case.template}" not in PARSED_AFTER_THE_CHECK:
                override(declared.policies, "!")
                for spoiled in mutations.sample(case, asked):
                    compare(f"denied, with {spoiled.how}", spoiled.request, case.allowed[-1])
    assert not wrong, "\n".join(wrong)


@every
def test_a_rule_about_owners_gives_nothing_to_one_who_owns_nothing(scene, cloud, request, override):
    people, things = scene.set_up(request)
    tenant = Caller("ann", "demo", frozenset({"member", "reader"}))
    own = {"project_id": "demo", "user_id": "ann"}
    operators_only = [each for each in every_policy.values() if not each.default.test(tenant, own)]
    override(operators_only, "rule:admin_or_owner or user_id:%(user_id)s")
    wrong = []
    with snapshot(cloud) as before:
        for case in scene.cases:
            if "stranger" in case.refused and f"{case.method} {case.template}" not in MAKE_ONES_OWN:
                status = case.request(things).send(people["stranger"]).status_code
                before.restore()
                if status not in (403, 404):
                    wrong.append(f"{case}: {status}")
    assert not wrong, "\n".join(wrong)
