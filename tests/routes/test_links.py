"""Every link that the browsable API shows leads somewhere, for the person and the microversion at hand."""

import re
from collections import Counter
from functools import cache
from html import unescape
from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from rest_framework.renderers import BrowsableAPIRenderer

from cloudsite.core import microversions
from cloudsite.web import links, sitemap
from tests.kit.authorisation import every_scene
from tests.kit.compute import compute, delete, show
from tests.routes.test_browsing import browser_of

PAGES_OF_A_KIND = 2
"""Of the links from one route to another, such as a list's to its rows, the crawl follows this many."""


@pytest.fixture(autouse=True)
def _each_path_is_resolved_once(monkeypatch):
    """Every page of a crawl looks up the same few dozen, and the routes never change."""
    monkeypatch.setattr(sitemap, "resolve", cache(resolve))


def links_in(page):
    if not page.get("Content-Type", "").startswith("text/html"):
        return []
    return [
        unescape(url).removeprefix("http://testserver")
        for url in re.findall('<a [^>]*?href="([^"]*)"', page.text)
    ]


@cache
def route_of(url):
    return resolve(urlsplit(url).path).route


def broken_links(browser, start, known=()):
    """Crawl from the pages in `start`, which need not succeed themselves. The `known` are not opened."""
    waiting, seen, followed, broken = [(url, None) for url in start], {"/", *start, *known}, Counter(), []
    for url, source in waiting:
        page = browser.get(url)
        if source and page.status_code >= 400:
            broken.append(f"{source} links to {url}, which gives {page.status_code}")
        for link in links_in(page):
            kind = route_of(url), route_of(link)
            if link not in seen and followed[kind] < PAGES_OF_A_KIND:
                seen.add(link)
                followed[kind] += 1
                waiting.append((link, url))
    return broken


@pytest.mark.parametrize(
    ("who", "version"),
    [
        ("admin", "newest"),
        ("admin", "minimum"),
        ("system_admin", "newest"),
        ("member", "newest"),
        ("reader", "minimum"),
    ],
)
def test_every_link_from_the_index_can_be_followed(who, version, member, boot, request):
    boot(member, metadata={"role": "web"}, tags=["web"])
    browser = browser_of(request.getfixturevalue(who))
    for service, versions in microversions.declared.items():
        browser.cookies[f"cloudsite_version_{service}"] = str(getattr(versions, version))
    assert len(links_in(browser.get("/cloudsite/v1/"))) > 20
    broken = broken_links(browser, ["/cloudsite/v1/"])
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize("scene", every_scene(), ids=lambda scene: scene.name)
def test_every_link_on_the_pages_of_a_scene_can_be_followed(scene, cloud, request):
    people, things = scene.set_up(request)
    start = list(dict.fromkeys(case.request(things).path for case in scene.cases if case.method == "GET"))
    broken = []
    for name in people.keys() & {"admin", "reader", "stranger"}:
        browser = browser_of(people[name])
        collections = ["/cloudsite/v1/", *links_in(browser.get("/cloudsite/v1/"))]
        broken += [f"{name}: {each}" for each in broken_links(browser, start, known=collections)]
    assert not broken, "\n".join(broken)


def test_a_server_leads_to_its_placement_consumer_those_who_may_see_it(admin, member, boot):
    server = boot(member)
    path, consumer = f"/compute/v2.1/servers/{server}", f"/placement/allocations/{server}"
    page = browser_of(admin).get(path)
    assert isinstance(page.accepted_renderer, BrowsableAPIRenderer)
    assert "rest_framework/base.html" in [template.name for template in page.templates]
    assert consumer in links_in(page)
    assert "VCPU" in browser_of(admin).get(consumer).text
    assert consumer not in links_in(browser_of(member).get(path))


def test_a_bookmark_leads_to_the_versioned_path(member, boot, image):
    page = browser_of(member).get(
        f"/compute/v2.1/servers/{boot(member)}", headers={"OpenStack-API-Version": "compute 2.1"}
    )
    assert f"/compute/v2.1/images/{image}" in links_in(page)


@pytest.mark.parametrize("listing", ["servers", "servers/detail"])
def test_a_deleted_server_is_listed_but_not_linked(listing, member, boot):
    kept, gone = boot(member), boot(member)
    delete(member, gone)
    page = browser_of(member).get(f"/compute/v2.1/{listing}?changes-since=2020-01-01T00:00:00Z")
    assert gone in page.text
    assert f"/compute/v2.1/servers/{kept}" in links_in(page)
    assert f"/compute/v2.1/servers/{gone}" not in links_in(page)


def test_a_server_links_to_its_flavor_until_that_is_deleted(admin, member, boot):
    server, browser = boot(member), browser_of(member)
    browser.cookies["cloudsite_version_compute"] = "2.1"
    flavor = f"/flavors/{show(member, server, '2.1')['flavor']['id']}"
    assert f"/compute/v2.1{flavor}" in links_in(browser.get(f"/compute/v2.1/servers/{server}"))
    compute(admin).delete(flavor, status=202)
    assert f"/compute/v2.1{flavor}" not in links_in(browser.get(f"/compute/v2.1/servers/{server}"))


def test_a_page_tries_only_so_many_links_and_none_of_an_ordinary_lists_rows(member, boot, monkeypatch):
    monkeypatch.setattr(links, "MAX_TRIALS", 1)
    rows = {f"/compute/v2.1/servers/{boot(member)}" for _ in range(2)}

    def linked(query):
        return rows.intersection(links_in(browser_of(member).get(f"/compute/v2.1/servers{query}")))

    assert linked("") == rows
    assert len(linked("?changes-since=2020-01-01T00:00:00Z")) == 1


def test_a_page_offers_only_the_requests_that_its_reader_may_send(member, reader, boot):
    path = f"/compute/v2.1/servers/{boot(member)}"

    def offered(person):
        return re.findall("<option data-method[^>]*>([^<]*)", browser_of(person).get(path).text)

    assert offered(member) == ["GET", "PUT", "DELETE", "POST action", "POST remote-consoles"]
    assert not {"PUT", "DELETE"} & set(offered(reader))
