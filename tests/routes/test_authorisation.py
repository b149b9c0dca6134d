"""Every route lets in whom it should, and nobody else. The cases are in tests/<app>/authorisation.py."""

import pytest

from cloudsite.core.http.actions import ActionView
from cloudsite.core.http.routes import every_route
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


def test_every_action_has_a_case():
    """Those on one kind of thing share a route, and each has a policy of its own."""
    cases = [case for scene in every_scene() for case in scene.cases]
    for route in every_route():
        if issubclass(route.view, ActionView):
            covered = {next(iter(case.body)) for case in cases if case.template == route.template}
            assert covered == route.view.actions.registered.keys(), route.template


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
