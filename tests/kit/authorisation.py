"""How an app says who may call each of its routes. The tests in tests/routes play these cases.

In tests/<app>/authorisation.py:

    @scene("/compute/v2.1", version="compute 2.96")
    def servers(member, hosts):                         # Any fixtures. It is built once for all its cases.
        return {"server_id": boot(member), "stopped": stop(boot(member)), "flavor": "1"}

    servers.case("GET /servers", EVERYONE)
    servers.case("POST /servers", "admin member stranger", {"server": {"flavorRef": "{flavor}", ...}})
    servers.case("GET /servers/{server_id}", READERS, hidden="stranger")
    servers.case("POST /servers/{server_id}/action", MEMBERS, {"os-stop": None}, hidden="stranger")
    servers.case("POST /servers/{server_id}/action", MEMBERS, {"os-start": None}, hidden="stranger",
                 server_id="{stopped}")
    servers.case("GET /os-hypervisors?limit=1", ADMINS, version="compute 2.53")

Every route needs a case, and so does every action on a server, a volume or the like.
A case names a route by its template. Each `{name}` in its path, query, headers or body is filled from what
the scene returned; a string that is only `{name}` takes the value's own type.

Those `allowed` must succeed (or get `status`), the `hidden` must get 404, and the rest of admin, member,
reader and stranger must get 403. `service` and `system_admin` are tried only where a case names them, if
need be as `forbidden`. Without a token every route must give 401, unless it is allowed to PUBLIC.

The databases are put back after each request that writes, so every case, and every person, meets the same
scene. Files are not, and no operation is run. The bad-input and browser tests reuse these requests, so give
a body as many of its optional fields as you can.
"""

import inspect
import re
from dataclasses import dataclass, field

from tests.kit.crashes import load

ADMINS = "admin"
MEMBERS = "admin member"
READERS = "admin member reader"
EVERYONE = "admin member reader stranger"
PUBLIC = "admin member reader stranger anonymous"

_PEOPLE = {*PUBLIC.split(), "service", "system_admin"}
_NAME = re.compile(r"\{(\w+)\}")

_scenes = []


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: object
    """JSON, or bytes to send as they are."""
    headers: dict

    def send(self, api):
        content = {"data" if isinstance(self.body, bytes) else "json": self.body}
        return api.request(self.method, self.path, headers=self.headers, **content)


@dataclass(frozen=True)
class Case:
    method: str
    template: str
    query: str
    body: object
    headers: dict
    parameters: dict
    allowed: list
    refused: dict
    """The status for each person who is not let in."""
    status: int | None

    def __str__(self):
        action = f" ({next(iter(self.body))})" if isinstance(self.body, dict) and len(self.body) == 1 else ""
        return f"{self.method} {self.template}{self.query}{action}"

    def request(self, things):
        things = things | _fill(self.parameters, things)
        path = _fill(self.template + self.query, things)
        return Request(self.method, path, _fill(self.body, things), _fill(self.headers, things))

    def lets_in(self, status):
        return status == self.status if self.status else status < 400


@dataclass
class Scene:
    name: str
    prefix: str
    headers: dict
    build: object
    cases: list = field(default_factory=list)

    def case(
        self, line, allowed, body=None, *, hidden="", forbidden="", status=None, version=None, headers=None,
        **parameters,
    ):  # fmt: skip
        """`line` is as in "GET /servers?name=x". `parameters` override the scene's values for this case."""
        method, _, target = line.partition(" ")
        template, mark, query = target.partition("?")
        allowed = allowed.split()
        refused = dict.fromkeys(f"{EVERYONE} {forbidden}".split(), 403) | dict.fromkeys(hidden.split(), 404)
        refused = {name: code for name, code in (refused | {"anonymous": 401}).items() if name not in allowed}
        assert {*allowed, *refused} <= _PEOPLE, f"{line} names someone who is not in {_PEOPLE}."
        headers = self.headers | _asking_for(version) | (headers or {})
        template = self.prefix + template
        self.cases.append(
            Case(method, template, mark + query, body, headers, parameters, allowed, refused, status)
        )

    def set_up(self, request):
        """Build it with pytest's `request`. Returns its people by name, and its things."""
        named = {name for case in self.cases for name in (*case.allowed, *case.refused)}
        people = {name: request.getfixturevalue(name) for name in sorted(named)}
        fixtures = {name: request.getfixturevalue(name) for name in inspect.signature(self.build).parameters}
        return people, self.build(**fixtures) or {}


def scene(prefix="", *, version=None, headers=None):
    def declare(build):
        name = f"{build.__module__.split('.')[1]}.{build.__name__}"
        _scenes.append(Scene(name, prefix, _asking_for(version) | (headers or {}), build))
        return _scenes[-1]

    return declare


def every_scene():
    load("authorisation")
    return _scenes


def _asking_for(version):
    return {"OpenStack-API-Version": version} if version else {}


def _fill(value, things):
    if isinstance(value, dict):
        return {str(_fill(key, things)): _fill(item, things) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, things) for item in value]
    if not isinstance(value, str):
        return value
    if whole := _NAME.fullmatch(value):
        found = things[whole[1]]
        return found if isinstance(found, (int, float, list, dict, type(None))) else str(found)
    return _NAME.sub(lambda name: str(things[name[1]]), value)
