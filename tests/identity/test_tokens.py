from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from cloudsite.core.policy import SYSTEM
from cloudsite.identity.actions import logins, tokens, users
from cloudsite.identity.actions.logins import Named
from cloudsite.identity.models import FailedLogins, Token, User
from cloudsite.identity.store import throttle
from cloudsite.identity.store.tokens import Refused
from cloudsite.identity.workflows import Purge
from tests.identity.logging_in import by_password, log_in, project, works
from tests.kit.operations import reconcile
from tests.kit.waiting import race


def test_a_password_gives_a_token_with_roles_and_a_catalog(demo):
    api = by_password("DEMO", scope=project("demo"))
    said = api.said
    assert said["project"] == {
        "id": demo.project_id,
        "name": "demo",
        "domain": {"id": "default", "name": "Default"},
    }
    assert [role["name"] for role in said["roles"]] == ["member", "reader"]
    lifetime = datetime.fromisoformat(said["expires_at"]) - datetime.fromisoformat(said["issued_at"])
    assert lifetime == timedelta(hours=1)
    compute = next(service for service in said["catalog"] if service["type"] == "compute")
    assert {(each["interface"], each["url"]) for each in compute["endpoints"]} == {
        (interface, "http://testserver/compute/v2.1") for interface in ("public", "internal", "admin")
    }
    assert api.get("/auth/tokens", headers={"X-Subject-Token": api.token}).json()["token"] == said


def test_neither_passwords_nor_tokens_are_stored(keystone):
    keystone.post("/users", {"user": {"name": "ann", "password": "hunter2"}}, status=201)
    token = by_password("ann", "hunter2").token
    stored = str([*User.objects.values(), *Token.objects.values()])
    assert "$argon2id$" in stored and "hunter2" not in stored and token not in stored


def test_a_refusal_does_not_say_who_exists(demo, reader):
    refusals = [by_password(name, "wrong", status=401).json() for name in ("demo", "nobody", "auditor")]
    assert refusals[0] == refusals[1] == refusals[2]
    by_password("auditor", "", status=401)


def test_with_no_scope_the_default_project_is_used(demo):
    assert by_password().said["project"]["name"] == "demo"
    unscoped = by_password(scope="unscoped")
    assert not {"project", "roles", "catalog"} & unscoped.said.keys()
    assert [each["name"] for each in unscoped.get("/auth/projects").json()["projects"]] == ["demo"]
    unscoped.get("/auth/catalog", status=403)


@pytest.mark.parametrize(
    "scope",
    [project("elsewhere"), project("missing"), {"system": {"all": True}}, {"domain": {"id": "default"}}],
)
def test_a_scope_without_a_role_is_refused(demo, stranger, scope):
    by_password(scope=scope, status=401)


def test_a_token_made_from_another_does_not_outlive_it(demo):
    first = by_password(scope="unscoped")
    second = log_in("token", {"id": first.token}, project("demo")).said
    assert second["expires_at"] == first.said["expires_at"]
    assert second["methods"] == ["password", "token"]
    assert second["audit_ids"][1:] == first.said["audit_ids"]


def test_a_revoked_token_is_dead_at_once(demo):
    api = by_password()
    demo.delete("/auth/tokens", headers={"X-Subject-Token": api.token}, status=204)
    assert not works(api)
    demo.request("HEAD", "/auth/tokens", headers={"X-Subject-Token": api.token}, status=404)
    log_in("token", {"id": api.token}, status=401)


def test_changing_a_password_revokes_tokens_and_needs_the_old_one(demo):
    path = f"/users/{demo.user_id}/password"
    demo.post(path, {"user": {"original_password": "wrong", "password": "new"}}, status=401)
    assert works(demo)
    demo.post(path, {"user": {"original_password": "secret", "password": "new"}}, status=204)
    assert not works(demo)
    by_password(status=401)
    assert works(by_password(password="new"))


def test_a_login_that_a_password_change_overtakes_gets_no_token(demo):
    proof = logins.by_password(Named(name="demo"), "secret", address="")
    users.update(SYSTEM, demo.user_id, password="new")
    with pytest.raises(Refused):
        tokens.issue(proof)


def test_wrong_passwords_pause_that_account_for_that_address_only(demo, set_option):
    set_option(throttle.ATTEMPTS, 2)
    by_password(password="wrong", status=401)
    log_in("password", {"user": {"id": demo.user_id, "password": "wrong"}}, status=401)

    assert 0 < int(by_password(status=429)["Retry-After"]) <= 300
    assert logins.by_password(Named(name="demo"), "secret", address="192.0.2.1").user.id == demo.user_id
    FailedLogins.objects.update(forgotten_at=timezone.now())
    by_password(password="wrong", status=401)
    assert works(by_password())
    assert not FailedLogins.objects.exists()


def test_racing_wrong_passwords_are_all_counted(demo):
    race(*[lambda: by_password(password="wrong", status=401)] * 6)
    assert FailedLogins.objects.get().count == 6


def test_the_purge_deletes_only_what_has_expired(demo, reader):
    by_password(password="wrong", status=401)
    Token.objects.filter(user=reader.user_id).update(expires_at=timezone.now())
    reconcile(Purge)
    assert (Token.objects.get().user_id, FailedLogins.objects.count()) == (demo.user_id, 1)


def test_a_login_costs_few_queries(cloud, demo):
    with cloud.queries() as statements:
        by_password(scope=project("demo"))
    assert len(statements) == 7
