import pytest
from django.core.exceptions import ImproperlyConfigured

from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, SYSTEM, Caller, Policy, declared, load_overrides

MEMBER = Caller("ann", "demo", frozenset({"member", "reader"}))


@pytest.fixture
def policy():
    yield Policy("things:delete", ADMIN | PROJECT_MEMBER, "Delete a thing.")
    del declared["things:delete"]


@pytest.fixture
def policy_file(settings, tmp_path):
    settings.POLICY_FILE = str(tmp_path / "policy.yaml")
    return tmp_path / "policy.yaml"


def test_the_default_rule_looks_at_the_target(policy):
    assert MEMBER.may(policy) and MEMBER.may(policy, project_id="demo")
    with pytest.raises(Forbidden, match="things:delete"):
        MEMBER.require(policy, project_id="other")


def test_a_caller_with_no_project_does_not_own_what_has_no_project(policy):
    assert not Caller("ann", None, MEMBER.roles).may(policy, project_id=None)


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ("", True),
        ("@", True),
        ("!", False),
        ("role:admin", False),
        ("role:Member and project_id:%(project_id)s", True),
        ("(role:member and user_id:%(user_id)s)", False),
        ("role:admin and role:reader or role:member", True),
        ("role:admin and (role:reader or role:member)", False),
        ("not role:admin and not system_scope:all", True),
        ("rule:project_reader_or_admin", True),
        ("project_id:%(node.owner)s", True),
        ("user_id:ann", True),
    ],
)
def test_a_policy_file_overrides_the_default(policy, policy_file, rule, allowed):
    policy_file.write_text(f'"things:delete": "{rule}"')
    assert MEMBER.may(policy, project_id="demo", user_id="bob") == allowed
    assert SYSTEM.may(policy)


def test_a_policy_file_may_ask_for_the_owner_of_a_ports_network(policy, policy_file):
    policy_file.write_text('"things:delete": "project_id:%(network:project_id)s"')
    assert MEMBER.may(policy, **{"project_id": "other", "network:project_id": "demo"})
    assert not MEMBER.may(policy, **{"project_id": "demo", "network:project_id": "other"})


def test_a_policy_file_may_name_rules_of_its_own(policy, policy_file):
    policy_file.write_text('{"things:delete": "rule:janitors", "janitors": "role:reader"}', "utf-8-sig")
    assert MEMBER.may(policy, project_id="other")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('"things:delet": "@"', "Did you mean things:delete"),
        ('"things:delete": "rule:nobody"', "rule:nobody, which is not defined"),
        ('"things:delete": "rule:things:delete"', "refers to itself"),
        ('"things:delete": "(role:a"', "closing bracket"),
        ('"things:delete": "role:a role:b"', "unexpected 'role:b'"),
        ('"things:delete": "role:a or"', "ends too early"),
        ('"things:delete": "http://127.0.0.1/ask"', "The checks are"),
        ('"things:delete": "not project_id:%project_id"', "The checks are"),
        ('"things:delete": [1]', "quoted string"),
        ("- a list", "must map"),
        ('"unclosed', "policy.yaml"),
    ],
)
def test_a_bad_policy_file_is_refused_with_the_cause(policy, policy_file, text, complaint):
    policy_file.write_text(text)
    with pytest.raises(ImproperlyConfigured, match=complaint):
        load_overrides()
