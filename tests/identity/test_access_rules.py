import itertools
import re

import pytest

from cloudsite.identity import access_rules
from cloudsite.identity.store import access_rules as store
from tests.console.visiting import Visitor
from tests.identity.logging_in import log_in, use

SERVERS = "/compute/v2.1/servers"


def rule(path="/v2.1/servers", method="GET", service="compute"):
    return {"service": service, "method": method, "path": path}


@pytest.fixture
def program(create):
    """It may only list servers."""
    return use(create(access_rules=[rule()]))


def test_only_the_requests_that_a_rule_names_get_through(program):
    api = program.under("")
    api.get(f"{SERVERS}?limit=1", status=200)
    assert f"allows POST {SERVERS}" in api.post(SERVERS, {}, status=401).text
    for path in (
        f"{SERVERS}/detail",
        "/image/v2/images",
        "/identity/v3/auth/projects",
        "/cloudsite/v1/cells",
        "/metrics",
    ):
        api.get(path, status=401)
    api.get("/identity/v3", status=200)


def test_a_rule_for_what_is_below_a_thing_does_not_reach_it_by_a_trailing_slash(demo, create):
    own = f"/users/{demo.user_id}"
    below = use(create(access_rules=[rule("/v3/users/*/**", service="identity")]))
    for ending in ("", "/"):
        below.get(f"{own}{ending}", status=401)
        below.get(f"{own}/projects{ending}", status=200)


@pytest.mark.parametrize(
    ("service", "pattern", "path", "allowed"),
    [
        ("compute", "/v2.1/servers/*/ips", f"{SERVERS}/a/ips", True),
        ("compute", "/v2.1/servers/{id}", f"{SERVERS}/a", True),
        ("compute", "/v2.1/servers/{id}", f"{SERVERS}/a/ips", False),
        ("compute", "/v2.1/servers/*", f"{SERVERS}/", False),
        ("compute", "/v2.1/servers", f"{SERVERS}/", True),
        ("compute", "/v2.1/servers/", SERVERS, True),
        ("metrics", "/metrics", "/metrics", True),
        ("compute", "/v2.1/**", f"{SERVERS}/a/ips", True),
        ("compute", SERVERS, SERVERS, True),
        ("compute", "/*/*/*", SERVERS, False),
        ("compute", "/v2.1/servers", "/compute/v2x1/servers", False),
        ("compute", "/v2.1/servers", f"{SERVERS}\n", False),
        ("image", "/**", SERVERS, False),
        ("block-storage", "/v3/volumes", "/volume/v3/volumes", True),
        ("volumev3", "/v3/volumes", "/volume/v3/volumes", True),
        ("compute", "/" + "**a" * 70 + "b", "/compute/" + "a" * 200, False),
    ],
)
def test_how_a_path_is_matched(service, pattern, path, allowed):
    assert access_rules.allow([(service, "GET", pattern)], "GET", path) is allowed


def test_every_short_pattern_matches_as_its_regular_expression_does():
    meanings = {"a": "a", "/": "/", "{x}": "[^/]+", "**": ".*"}
    paths = ["".join(each) for length in range(5) for each in itertools.product("ab/", repeat=length)]
    for pieces in itertools.product(meanings, repeat=4):
        rules = [("s", "GET", "/" + "".join(pieces))]
        expression = ("/s/" + "".join(map(meanings.get, pieces))).removesuffix("/")
        for path in (f"/s/{each}" for each in paths):
            expected = re.fullmatch(expression, path.removesuffix("/"))
            assert access_rules.allow(rules, "GET", path) is bool(expected)


def test_a_token_shows_its_rules_only_to_itself_and_to_those_who_enforce_them(program, keystone):
    [shown] = program.said["application_credential"]["access_rules"]
    assert shown == {**rule(), "id": shown["id"]}
    subject = {"X-Subject-Token": program.token}
    program.get("/auth/tokens", headers=subject, status=200)
    program.get("/auth/tokens", headers={"X-Subject-Token": keystone.token}, status=401)
    keystone.get("/auth/tokens", headers=subject, status=404)
    keystone.get("/auth/tokens", headers={**subject, "OpenStack-Identity-Access-Rules": "1"}, status=200)


def test_a_token_made_from_it_has_the_same_rules(program):
    second = log_in("token", {"id": program.token}).under("")
    second.get(SERVERS, status=200)
    second.get("/image/v2/images", status=401)


def test_it_opens_no_page(program):
    browser = Visitor(program)
    assert browser.get("/servers", 302)["Location"].startswith("/login")
    browser.get("/image/v2/images", 401)
    assert "demo" not in program.under("").get(f"{SERVERS}?format=api", status=401).text
    assert "demo" not in program.under("").get("/identity/v3?format=api", status=200).text


def test_it_makes_no_credential_that_may_do_more(create):
    making = rule("/v3/users/*/application_credentials", "POST", "identity")
    parent = use(create(unrestricted=True, access_rules=[making, rule()]))
    create(parent, name="child", status=403)
    create(parent, name="child", access_rules=[rule("/**")], status=403)
    create(parent, name="child", access_rules=[rule()])


def test_a_rule_is_shared_and_outlasts_its_credentials(demo, create):
    first = create(access_rules=[rule(), rule()])
    [made] = first["access_rules"]
    second = create(name="second", access_rules=[{"id": made["id"]}])
    assert second["access_rules"] == [made]
    create(name="third", access_rules=[{**made, "path": "/**"}], status=400)

    own = f"/users/{demo.user_id}"
    for credential in (first, second):
        demo.delete(f"{own}/access_rules/{made['id']}", status=403)
        demo.delete(f"{own}/application_credentials/{credential['id']}", status=204)
    assert len(demo.get(f"{own}/access_rules").json()["access_rules"]) == 1
    demo.delete(f"{own}/access_rules/{made['id']}", status=204)
    create(access_rules=[{"id": made["id"]}], status=404)


@pytest.mark.parametrize("bad", [{}, {"service": "compute"}, rule("servers"), rule(method="get")])
def test_a_rule_that_could_not_be_enforced_is_refused(create, bad):
    create(access_rules=[bad], status=400)


def test_a_user_cannot_keep_rules_without_end(create, monkeypatch):
    monkeypatch.setattr(store, "MOST_FOR_A_USER", 1)
    create(access_rules=[rule(), rule("/**")], status=403)
    create(access_rules=[rule()])
