"""Every route that can be read renders as a page, for a browser and for nobody else."""

import json
import re
from html import unescape

import pytest
from django.test import Client

from cloudsite.web import sitemap
from tests.kit.authorisation import every_scene

HTML = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


def browser_of(person):
    browser = Client(headers={"Accept": HTML})
    browser.cookies["cloudsite_token"] = person.token
    return browser


def json_in(page):
    shown = page.text.rpartition("<pre>")[2].partition("</pre>")[0]
    return json.loads(unescape(re.sub("<[^>]+>", "", shown)))


def test_the_index_links_to_every_collection_and_each_renders(admin):
    browser = browser_of(admin)
    index = browser.get("/cloudsite/v1/").text
    for paths in sitemap.collections().values():
        for path in paths:
            # A token is shown by a header, which no link can send.
            assert re.search(f'href="{path}["?]', index) or path == "/identity/v3/auth/tokens"
            page = browser.get(path)
            assert page.status_code < 500, path
            if not path.endswith("openapi.json"):
                assert page["Content-Type"].startswith("text/html"), path
                assert "default-src 'none'" in page["Content-Security-Policy"]
                assert not re.search(r"<style|<script(?![^>]* src=)| style=| on\w+=", page.text), path


@pytest.mark.parametrize("scene", every_scene(), ids=lambda scene: scene.name)
def test_a_browser_sees_what_a_token_gets(scene, cloud, request):
    people, things = scene.set_up(request)
    for case in scene.cases:
        if (
            case.method == "GET"
            and case.allowed
            and case.template not in ("/cloudsite/v1", "/cloudsite/v1/openapi.json")
        ):
            person, asked = people[case.allowed[0]], case.request(things)
            plain = asked.send(person)
            if plain.get("Content-Type") == "application/json" and "Accept" not in asked.headers:
                page = browser_of(person).get(asked.path, headers=asked.headers)
                assert page["Content-Type"].startswith("text/html"), str(case)
                assert page.status_code == plain.status_code, str(case)
                if asked.headers:  # Otherwise a browser gets the newest microversion.
                    assert set(json_in(page)) == set(plain.json()), str(case)


def test_a_token_gets_json_whatever_it_accepts(admin):
    response = browser_of(admin).get("/identity/v3/projects", headers={"X-Auth-Token": admin.token})
    assert response["Content-Type"] == "application/json"
    assert admin.get("/identity/v3/projects?format=api")["Content-Type"].startswith("text/html")


def test_a_browser_that_is_not_logged_in_gets_json_unless_it_asks(cloud):
    browser = Client(headers={"Accept": HTML})
    assert browser.get("/identity/v3/projects").json()["error"]["code"] == 401
    page = browser.get("/identity/v3/projects?format=api")
    assert page.status_code == 401 and 'href="/login?next=/identity/v3/projects%3Fformat%3Dapi"' in page.text


def test_hostile_text_stays_text_and_only_our_own_links_can_be_followed(admin):
    hostile = {
        "name": "<script>alert(1)</script>",
        "description": 'http://testserver/"><img src=x onerror=alert(1)>\n"a": "b",\u2028',
        "site": "javascript:alert(1)",
        "href": "//testserver.example.org",
        '"><b>': "http://testserver.example.org/",
    }
    project = admin.post("/identity/v3/projects", {"project": hostile}, status=201).json()["project"]
    page = browser_of(admin).get("/identity/v3/projects")

    assert project in json_in(page)["projects"]
    assert not re.search(
        '<script>|<img src=x|<b>|href="javascript|href="//|href="http://testserver.e', page.text
    )
    assert f'href="{project["links"]["self"]}"' in page.text
    assert f'href="/identity/v3/projects/{project["id"]}"' in page.text


def test_a_browser_gets_the_newest_microversion_until_it_picks_one(admin):
    browser = browser_of(admin)
    newest = admin.at("placement latest").get("/placement/resource_providers")["OpenStack-API-Version"]
    assert browser.get("/placement/resource_providers")["OpenStack-API-Version"] == newest
    browser.cookies["cloudsite_version_placement"] = "1.4"
    page = browser.get("/placement/resource_providers")
    assert page["OpenStack-API-Version"] == "placement 1.4" and '<option value="1.4" selected>' in page.text
