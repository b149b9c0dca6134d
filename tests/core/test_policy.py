import io

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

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
        ("tenant_id:%(tenant_id)s", True),
        ("rule:owner and is_admin:False", True),
        ("not user_id:%(user_id)s", True),
        ("project_id:%(node.lessee)s", False),
        ("not domain_id:%(target.domain.id)s", False),
        ("not field:networks:shared=True", False),
        ("role:member and 'gold':%(tier)s", False),
        ("not (role:member and 'gold':%(tier)s)", False),
        ("not (role:admin and 'gold':%(tier)s)", True),
        ("role:member or 'gold':%(tier)s", True),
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
        ('"things:delete": "role:a,role:b"', "line 1: .*'role:a,role:b', which is not one check"),
        ('"volume:create": "role:a|role:b"', "which is not one check"),
        ('"things:delete": "role: admin"', "'role:' where a check"),
        ('"things:delete": "rol:admin"', "The checks are"),
        ('"things:delete": "role:\'admin\'"', "The checks are"),
        ('\n"things:delete": !', "line 2: .*quoted string"),
        ('"things:delete": ! role:admin', "quoted string"),
        ('"things:delete":', "quoted string"),
        ('\u201cthings:delete\u201d: "!"', "not a policy's name"),
        ('"things:delete": "!"\n\n"things:delete": "@"', "line 3: things:delete is given twice.*line 1"),
        ('{\n\t"things:delete": "!",\n\t"things:delete": "@"\n}', "line 3: things:delete is given twice"),
        ('"things:delete": "rule:a"\n---\n"things:delete": "rule:b"', "line 3: things:delete is given twice"),
        ('"a": "(role:a"\n"things:delete": "@"\n"get_image": "admin"', "(?s)line 1: .*line 3: "),
        (f'"things:delete": "{"(" * 2000}"', "nested"),
        ('"things:delete": "rule:nobody"', "rule:nobody, which is not defined"),
        ('"things:delete": "rule:things:delete"', "refers to itself"),
        ('"things:delete": "(role:a"', "closing bracket"),
        ('"things:delete": "role:a role:b"', "unexpected 'role:b'"),
        ('"things:delete": "role:a or"', "ends too early"),
        ('"things:delete": "http://127.0.0.1/ask"', "The checks are"),
        ('"things:delete": "not project_id:%project_id"', "The checks are"),
        ('"things:delete": [1]', "quoted string"),
        ("- a list", "must map"),
        ('"unclosed', "policy.yaml: line 1"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_policy_file_is_refused_with_the_cause(policy, policy_file, text, complaint):
    policy_file.write_text(text)
    with pytest.raises(ImproperlyConfigured, match=complaint):
        load_overrides()


@pytest.mark.parametrize(
    "rule", ["rule:admin_or_owner", "user_id:%(user_id)s", "not rule:owner", "not rule:things:delete"]
)
def test_a_rule_about_owners_matches_nobody_where_there_is_no_owner(policy, set_policy, rule):
    set_policy({"os_compute_api:os-services:list": rule})
    assert not MEMBER.may(declared["os_compute_api:os-services:list"])
    assert not MEMBER.may(declared["os_compute_api:os-services:list"], project_id=None)


@pytest.mark.parametrize(
    "content",
    [
        b'{\n\t"things:delete":\t"role:admin"\n}',
        b'{"things:delete": [["role:admin"], ["role:member", "user_id:bob"]]}',
        b'---\n# Nothing yet.\n---\nthings:delete: role:admin\r\n"things:delete": "role:admin"',
        '# Caf\xe9\n"things:delete": "role:admin"'.encode("cp1252"),
        '"things:delete": "role:admin"'.encode("utf-16"),
        b'```json\n{\n// Ours.\n"_comment": "Site rules", "things:delete": "role:admin"}\n```',
    ],
    ids=["tabs", "lists", "joined", "windows", "utf-16", "notes"],
)
def test_a_policy_file_is_read_however_it_was_saved(policy, policy_file, content):
    policy_file.write_bytes(content)
    assert not MEMBER.may(policy) and Caller("root", "admin", frozenset({"admin"})).may(policy)


def test_is_admin_and_the_base_rules_follow_the_files_context_is_admin(policy, set_policy):
    set_policy({"context_is_admin": "role:reader", "things:delete": "is_admin:True and rule:admin_api"})
    assert MEMBER.may(policy, project_id="other")
    assert not MEMBER.may(declared["os_compute_api:os-services:list"])


def test_an_old_name_sets_the_policies_that_replaced_it(set_policy):
    services = "os_compute_api:os-services"
    set_policy({services: "role:member", f"{services}:delete": "!"})
    assert MEMBER.may(declared[f"{services}:list"]) and not MEMBER.may(declared[f"{services}:delete"])
    set_policy(f'"{services}": "rule:{services}:list"\n"{services}": "rule:{services}:update"')
    assert not load_overrides()


def test_the_operator_is_told_which_rules_have_no_effect(policy, policy_file, caplog):
    policy_file.write_text(
        '"context_is_admin": "role:admin or role:night_shift"\n'
        '"project_member_api": "role:member"\n'
        '"things:delet": "!"\n'
        '"create_trunk": "rule:nowhere or http://127.0.0.1/ask"\n'
        '"get_image": "is_admin:True or project_id:%(node.lessee)s"\n'
    )
    out, err = io.StringIO(), io.StringIO()
    call_command("policy", stdout=out, stderr=err)
    assert out.getvalue() == "get_image  is_admin:True or project_id:%(node.lessee)s\n"
    assert list(load_overrides()) == ["get_image"]
    for said in (err.getvalue(), caplog.text):
        assert "only the rules in this file, and no default: context_is_admin (line 1)." in said
        assert "line 3: things:delet is not a Cloudsite policy. Did you mean things:delete?" in said
        assert "line 5: Cloudsite cannot evaluate project_id:%(node.lessee)s" in said
        assert "project_member_api (line 2), things:delet (line 3), create_trunk (line 4)." in said


def test_a_file_with_no_rules_is_a_warning(policy_file, caplog):
    policy_file.write_text('# "get_image": "!"\n')
    assert not load_overrides()
    assert "it has no rules" in caplog.text


def test_the_command_lists_the_policies_and_refuses_a_missing_file(tmp_path):
    out = io.StringIO()
    call_command("policy", "--names", stdout=out)
    assert "os_compute_api:servers:delete  Delete a server.\n" in out.getvalue()
    with pytest.raises(CommandError, match="No such file"):
        call_command("policy", str(tmp_path / "absent.yaml"))
