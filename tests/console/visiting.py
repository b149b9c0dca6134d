"""The console without a browser: `Visitor(member).do("stop-servers", server)`."""

import html
import json
import re
from html.parser import HTMLParser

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

    def read(self, path, /, **query):
        """The words of a `whole` page."""
        return text_of(self.whole(path, **query))

    def whole(self, path, **query):
        """A page's markup, followed by that of each panel that it loads."""
        page = self.get(path, **query).text
        addresses = map(html.unescape, re.findall(r'hx-get="([^"]+)"', page))
        return page + "".join(self.get(address, **query).text for address in addresses)

    def open(self, dialog, id=(), /):
        """The dialog as a browser holds it, to read and to `send`."""
        return Form(self, dialog, id, self.get(f"/do/{dialog}", id=id).text)

    def ask(self, dialog, id=(), /, status=204, **fields):
        """Open a dialog, fill in these fields, and send it."""
        return self.open(dialog, id).send(status, **fields)

    def do(self, dialog, id=(), /, status=204, **fields):
        """Send only these fields, as a program would. Returns the message if it is done, or the markup."""
        response = self.client.post(
            f"/do/{dialog}", fields, query_params={"id": id}, headers={"X-CSRFToken": CSRF}
        )
        checked(response, status)
        return json.loads(response["HX-Trigger"])["done"]["message"] if status == 204 else response.text


class Form(HTMLParser):
    """It holds the `values` that a browser would send, and the `choices` of each field by their words."""

    def __init__(self, visitor, dialog, id, markup):
        super().__init__()
        self.visitor, self.dialog, self.id = visitor, dialog, id
        self._take(markup)

    def send(self, status=204, /, **fields):
        """A choice may be the start of its words. Returns the message, or what the dialog now says."""
        for name, value in fields.items():
            choices = self.choices.get(name, {})
            worded = (each for words, each in choices.items() if words.startswith(str(value)))
            self.values[name] = value if value in choices.values() else next(worded, value)
        sent = {
            name: "on" if value is True else value
            for name, value in self.values.items()
            if value is not False
        }
        answer = self.visitor.do(self.dialog, self.id, status=status, **sent)
        if status == 204:
            return answer
        self._take(answer)
        return self.text

    def _take(self, markup):
        self.values, self.choices, self._in = {}, {}, None
        self.text = text_of(markup)
        self.secret = html.unescape("".join(re.findall(r'(?s)id="dialog-secret"[^>]*>(.*?)</pre>', markup)))
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and given.get("type") != "file":
            self.values[given["name"]] = (
                "checked" in given if given["type"] == "checkbox" else given.get("value", "")
            )
        elif tag in ("select", "textarea"):
            self._name = given["name"]
        elif tag == "option" and ("selected" in given or self._name not in self.values):
            self.values[self._name] = given["value"]
        self._in = tag, given.get("value")

    def handle_data(self, data):
        match self._in:
            case "option", value:
                self.choices.setdefault(self._name, {})[data] = value
            case "textarea", _:
                self.values[self._name] = data.removeprefix("\n").replace("\n", "\r\n")
        self._in = None


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def checked(response, status):
    assert response.status_code == status, f"{response.request['PATH_INFO']}: {text_of(response.text)[:600]}"
    return response
