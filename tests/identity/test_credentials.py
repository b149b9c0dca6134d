from datetime import timedelta

from django.utils import timezone

from cloudsite.identity.models import ApplicationCredential
from tests.identity.logging_in import log_in, project, roles_of, use, works


def test_it_logs_in_by_id_or_by_name_and_its_secret_is_shown_once(demo, create):
    credential = create()
    assert use(credential).said["project"]["id"] == demo.project_id
    by_name = {"name": "ci", "secret": credential["secret"], "user": {"id": demo.user_id}}
    assert roles_of(log_in("application_credential", by_name)) == {"member", "reader"}
    use({**credential, "secret": "wrong"}, status=401)
    assert "secret" not in demo.get(f"/users/{demo.user_id}/application_credentials").text
    create(status=409)


def test_it_lends_only_the_roles_chosen_even_through_a_second_token(create):
    api = use(create(roles=[{"name": "reader"}]))
    assert roles_of(api) == roles_of(log_in("token", {"id": api.token})) == {"reader"}
    assert "roles" in create(name="greedy", roles=[{"name": "admin"}], status=400)["error"]["message"]


def test_it_cannot_leave_its_project(demo, keystone, role_ids, create):
    keystone.put(
        f"/projects/{keystone.project_id}/users/{demo.user_id}/roles/{role_ids['member']}", status=204
    )
    credential = create()
    use(credential, project("admin"), status=401)
    for scope in (project("admin"), "unscoped", {"system": {"all": True}}):
        log_in("token", {"id": use(credential).token}, scope, status=401)


def test_only_an_unrestricted_one_makes_others_and_never_with_more_roles(create):
    create(use(create()), name="child", status=403)
    parent = use(create(name="parent", unrestricted=True, roles=[{"name": "reader"}]))
    assert roles_of(use(create(parent, name="child"))) == {"reader"}


def test_its_tokens_end_when_it_expires(create):
    soon = timezone.now() + timedelta(minutes=5)
    credential = create(expires_at=soon.isoformat())
    assert use(credential).said["expires_at"] == credential["expires_at"] + "Z"
    ApplicationCredential.objects.update(expires_at=timezone.now())
    use(credential, status=401)
    create(name="stale", expires_at="2001-01-01T00:00:00", status=400)


def test_deleting_it_revokes_its_tokens(demo, create):
    credential = create()
    api = use(credential)
    demo.delete(f"/users/{demo.user_id}/application_credentials/{credential['id']}", status=204)
    assert not works(api)


def test_it_goes_when_its_user_loses_a_role_that_it_lends(demo, keystone, role_ids, create):
    grants = f"/projects/{demo.project_id}/users/{demo.user_id}/roles"
    keystone.put(f"{grants}/{role_ids['reader']}", status=204)
    full, reading = create(), create(name="reading", roles=[{"id": role_ids["reader"]}])
    keystone.delete(f"{grants}/{role_ids['member']}", status=204)
    use(full, status=401)
    assert works(use(reading))
