"""Every route lets in whom it should, and nobody else. The cases are in tests/<app>/authorisation.py."""

import pytest

from cloudsite.core.http.routes import every_route
from compute.api.server_actions.registry import registered
from tests.kit.authorisation import every_scene
from tests.kit.snapshots import snapshot


def test_every_route_has_a_case_and_every_case_a_route():
    """A view that is served at several paths needs a case, for each method, at one of them."""
    views = {(route.method, route.template): route.view for route in every_route()}
    cases = {(case.method, case.template) for scene in every_scene() for case in scene.cases}
    strays = sorted(cases - views.keys())
    assert not strays, f"No such routes: {strays}"

    covered = {(method, views[method, template]) for method, template in cases}
    missing = [f"{method} {path}" for (method, path), view in views.items() if (method, view) not in covered]
    assert not missing, "These routes have no authorisation case:\n" + "\n".join(missing)


def test_every_server_action_has_a_case():
    """They share one route, and each has a policy of its own."""
    covered = {case.server_action for scene in every_scene() for case in scene.cases} - {None}
    assert not covered - registered.keys(), "No such server actions."
    assert not registered.keys() - covered, "These server actions have no authorisation case."


@pytest.mark.parametrize("scene", every_scene(), ids=lambda scene: scene.name)
def test_each_person_gets_what_the_case_says(scene, cloud, request):
    people, things = scene.set_up(request)
    wrong = []
    with snapshot(cloud) as before:
        for case in scene.cases:
            for name in (*case.refused, *case.allowed):
                response = case.request(things).send(people[name])
                status, refusal, written = response.status_code, case.refused.get(name), before.restore()
                if not (status == refusal if refusal else case.lets_in(status)):
                    expected = refusal or case.status or "a success"
                    said = b"" if response.streaming else response.content[:200]
                    wrong.append(f"{case}: {name} got {status}, not {expected}: {said}")
                elif refusal and written:
                    wrong.append(f"{case}: {name} was refused, yet changed {written}")
    assert not wrong, "\n".join(wrong)
