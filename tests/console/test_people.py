import yaml

from cloudsite.identity.models import ApplicationCredential, User
from tests.console.visiting import CSRF, Visitor


def log_in(anonymous, document, status=201):
    """With a clouds.yaml, as a client would."""
    auth = yaml.safe_load(document)["clouds"]["cloudsite"]["auth"]
    if "password" in auth:
        user = {
            "name": auth["username"],
            "domain": {"id": auth["user_domain_id"]},
            "password": auth["password"],
        }
        asked = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"id": auth["project_id"]}},
        }
    else:
        credential = {
            "id": auth["application_credential_id"],
            "secret": auth["application_credential_secret"],
        }
        asked = {"identity": {"methods": ["application_credential"], "application_credential": credential}}
    answer = anonymous.post(
        auth["auth_url"].removeprefix("http://testserver") + "/auth/tokens", {"auth": asked}, status=status
    )
    return {role["name"] for role in answer.json().get("token", {}).get("roles", ())}


def test_a_new_user_is_handed_a_clouds_yaml_that_works(admin, member, anonymous):
    visitor = Visitor(admin)
    for name, password in (("ann", ""), ("no", "007: '#\u00e9 ")):
        form = visitor.open("create-user")
        assert "not shown again" in form.send(200, name=name, password=password, project="demo")
        assert log_in(anonymous, form.secret) == {"member", "reader"}
    form = visitor.open("show-clouds", User.objects.get(name="ann").id)
    form.send(200)
    assert (
        "username: ann" in form.secret
        and member.project_id in form.secret
        and "  password:" not in form.secret
    )


def test_a_user_changes_their_password_and_is_logged_out(admin, member, anonymous):
    Visitor(admin).ask("edit-user", member.user_id, password="old one")
    visitor = Visitor(member)
    assert (
        visitor.client.post(
            "/login", {"user": "demo", "password": "old one", "csrfmiddlewaretoken": CSRF}
        ).status_code
        == 303
    )
    visitor.client.cookies["cloudsite_csrf"] = CSRF
    form, new = visitor.open("change-password"), {"new": "new one", "again": "new one"}
    assert "That is not your password" in form.send(400, original="guess", **new)
    assert "The two differ" in form.send(400, original="old one", new="a", again="b")
    document = visitor.get(f"/projects/{member.project_id}/clouds.yaml").text
    form.send(original="old one", **new)
    visitor.get("/account", 302)
    assert log_in(anonymous, document.replace("username:", "password: new one\n      username:"))


def test_an_application_credential_logs_in_until_it_is_deleted(member, stranger, anonymous):
    visitor = Visitor(member)
    form = visitor.open("create-credential")
    form.send(200, name="ci", role="reader", days=30)
    assert log_in(anonymous, form.secret) == {"reader"} and "ci demo reader in 29 d" in visitor.read(
        "/account"
    )
    credential = ApplicationCredential.objects.get().id
    Visitor(stranger).do("delete-credential", credential, status=404)
    visitor.ask("delete-credential", credential)
    log_in(anonymous, form.secret, 401)
