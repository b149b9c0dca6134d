import re

import pytest
from django.test import Client

from cloudsite.core.policy import SYSTEM
from cloudsite.identity import seed
from cloudsite.identity.actions import users
from cloudsite.identity.models import Project, Token
from cloudsite.identity.queries.callers import holder_of
from cloudsite.identity.store import throttle


class Browser(Client):
    def __init__(self):
        super().__init__(enforce_csrf_checks=True)

    def csrf_token(self):
        return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get("/login").text)[1]

    def submit(self, path, **fields):
        return self.post(path, {"csrfmiddlewaretoken": self.csrf_token(), **fields})

    @property
    def caller(self):
        return holder_of(self.cookies["cloudsite_token"].value)


@pytest.fixture
def browser(cloud):
    seed.seed("admin's", "demo's")
    return Browser()


@pytest.fixture
def logged_in(browser):
    assert browser.submit("/login", user="admin", password="admin's").status_code == 303
    return browser


def test_logging_in_sets_a_cookie_that_scripts_cannot_read_and_goes_back(browser):
    assert browser.get("/")["Location"] == "/login?next=%2F"
    response = browser.submit("/login", user="demo", password="demo's", next="/identity/v3/auth/projects")
    cookie = response.cookies["cloudsite_token"]
    assert cookie["httponly"] and cookie["samesite"] == "Lax"
    assert browser.caller.project_name == "demo"
    assert browser.get(response["Location"]).json()["projects"][0]["name"] == "demo"


@pytest.mark.parametrize("next", ["https://example.org/", "//example.org", "/\\example.org", "javascript:x"])
def test_logging_in_never_leads_to_another_site(browser, next):
    assert browser.submit("/login", user="demo", password="demo's", next=next)["Location"] == "/"


def test_a_wrong_password_keeps_the_name_and_is_throttled(browser, set_option):
    set_option(throttle.ATTEMPTS, 1)
    page = browser.submit("/login", user="<b>\0", password="x")
    assert page.status_code == 401 and 'value="&lt;b&gt;' in page.text
    assert browser.submit("/login", user="demo", password="x").status_code == 401
    assert browser.submit("/login", user="demo", password="demo's").status_code == 429
    assert not Token.objects.exists()


def test_someone_with_no_role_is_told_so(browser):
    users.create(SYSTEM, "new", password="secret")
    assert "no role in any project" in browser.submit("/login", user="new", password="secret").text


@pytest.mark.parametrize("path", ["/login", "/login/project", "/logout"])
def test_a_form_without_the_csrf_token_is_refused(logged_in, path):
    response = logged_in.post(path, {"user": "demo", "password": "demo's", "project": "system"})
    assert response.status_code == 403
    assert logged_in.caller.project_name == "admin"


def test_a_write_to_the_api_by_cookie_needs_the_csrf_token_and_our_origin(logged_in):
    def create(**headers):
        body = {"project": {"name": "new"}}
        return logged_in.post("/identity/v3/projects", body, "application/json", headers=headers).status_code

    token = {"X-CSRFToken": logged_in.csrf_token()}
    assert create() == 403
    assert create(**token, Origin="https://example.org") == 403
    assert create(**{"X-Auth-Token": "wrong"}) == 401
    assert create(**token) == 201


def test_only_a_project_with_a_role_can_be_chosen(logged_in):
    assert logged_in.submit("/login/project", project=Project.objects.get(name="demo").id).status_code == 401
    assert logged_in.submit("/login/project", project="system").status_code == 303
    assert logged_in.caller.system_scope


def test_logging_out_revokes_every_token_of_that_login_and_no_other(logged_in):
    other = Browser()
    other.submit("/login", user="admin", password="admin's")
    logged_in.submit("/login/project", project="system")
    logged_in.submit("/logout")
    assert Token.objects.count() == 1 and other.caller


def test_static_files_are_served_with_nothing_collected(browser):
    assert browser.get("/static/web/base.css")["Content-Type"].startswith("text/css")
    assert browser.get("/static/../settings.py").status_code == 404
