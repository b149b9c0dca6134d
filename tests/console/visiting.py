"""The console without a browser: `Visitor(member).do("stop-servers", server)`."""

import html
import json
import re

from django.test import Client

from cloudsite.identity.authentication import BROWSER_COOKIE

CSRF = "a" * 32


class Visitor:
    def __init__(self, person):
        self.client = Client(enforce_csrf_checks=True)
        self.client.cookies[BROWSER_COOKIE] = person.token
        self.client.cookies["cloudsite_csrf"] = CSRF

    def get(self, path, status=200, /, **query):
        return checked(self.client.get(path, query), status)

    def panel(self, name, status=200, /, **query):
        return self.get(f"/panels/{name}", status, **query).text

    def whole(self, path, **query):
        """A page's markup, followed by that of each panel that it loads."""
        page = self.get(path, **query).text
        addresses = map(html.unescape, re.findall(r'hx-get="([^"]+)"', page))
        return page + "".join(self.get(address, **query).text for address in addresses)

    def do(self, dialog, id=(), /, status=204, **fields):
        """Send a dialog's form. Returns its message if it is done, and otherwise its markup."""
        response = self.client.post(
            f"/do/{dialog}", fields, query_params={"id": id}, headers={"X-CSRFToken": CSRF}
        )
        checked(response, status)
        return json.loads(response["HX-Trigger"])["done"]["message"] if status == 204 else response.text


def checked(response, status):
    words = " ".join(re.sub("<[^>]+>", " ", response.text).split())
    assert response.status_code == status, f"{response.request['PATH_INFO']}: {words[:600]}"
    return response
