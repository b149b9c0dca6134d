"""Boot, change, move and delete servers."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

from tests.chaos.jobs import Job

SERVERS = "/compute/v2.1/servers"
VERSION = "2.96"
MOST_SERVERS = 8
RESIDENT = "resident"
NO_STORAGE = "A volume of the server cannot be created. The volume's back end"
MIGRATE = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
RESIZES = [{"resize": {"flavorRef": "1"}}, {"resize": {"flavorRef": "2"}}, {"migrate": None}]
POWER = [{"os-stop": None}, {"reboot": {"type": "HARD"}}, {"pause": None}]
ACTIONS = {
    "ACTIVE": [*[MIGRATE] * 9, *POWER, *RESIZES, {"shelve": None}],
    "SHUTOFF": [{"os-start": None}],
    "PAUSED": [{"unpause": None}, MIGRATE],
    "VERIFY_RESIZE": [{"confirmResize": None}, {"revertResize": None}],
    "SHELVED": [{"unshelve": None}],
    "SHELVED_OFFLOADED": [{"unshelve": None}],
}
"""What may be asked in each status, the likelier things more often."""
PROTECTED = {"metadata": {"HA_Enabled": "True"}}


def from_volume(order):
    """The same server, with its root disk on a new volume."""
    root = {"source_type": "image", "uuid": order["imageRef"], "destination_type": "volume", "volume_size": 1}
    root |= {"boot_index": 0, "delete_on_termination": True}
    return order | {"imageRef": "", "block_device_mapping_v2": [root]}


@dataclass
class Known:
    deleted: bool | None = False
    """None if a delete's outcome is unknown."""
    requests: list = field(default_factory=list)
    """The ids of those that were acknowledged."""
    migrations: int = 0
    aborted: set = field(default_factory=set)


class Servers(Job):
    pause = 0.2

    def __init__(self, client, seed, admin):
        super().__init__(client, seed)
        self.admin = admin
        self.known = {}
        self.refused_names = set()
        self._names = (f"{seed}-{number}" for number in count())
        order = client.server_request()["server"]
        # The member's volumes are for the job that changes volumes.
        self._orders = [
            order,
            order | PROTECTED,
            from_volume(order) if client is admin else order | PROTECTED,
        ]

    def act(self):
        living = [id for id, known in self.known.items() if not known.deleted]
        if self.chance.random() > (len(living) + 4) / (MOST_SERVERS + 5):
            self._boot()
            return
        if living:
            # The newest are the likeliest to be in mid-build.
            id = living[-1] if self.chance.random() < 0.2 else self.chance.choice(living)
            self._delete(id) if self.chance.random() < 0.2 else self._change(id)

    def _send(self, verb, method, path, **options):
        return self.send(verb, method, SERVERS + path, version=VERSION, **options)

    def _about(self, id, verb, method, path="", refusals=(), **options):
        """A server is never missing unless somebody has asked to delete it."""
        missing = () if self.known[id].deleted is False else (404,)
        return self._send(verb, method, f"/{id}{path}", refusals=(*refusals, *missing), **options)

    def _boot(self):
        name = next(self._names)
        server = self.chance.choice(self._orders) | {"name": name}
        answer = self._send("boot", "POST", "", json={"server": server}, refusals=[403], excuse=NO_STORAGE)
        if answer.acknowledged:
            self.known[answer.body["server"]["id"]] = Known(requests=[answer.request_id])
        elif not answer.unknown:
            self.refused_names.add(name)
        if answer.unknown or self.chance.random() < 0.1:
            self._adopt()

    def _adopt(self):
        """Take up servers whose boot went unanswered, or they would fill the quota."""
        for server in self._send("read", "GET", "").body.get("servers", ()):
            if server.get("name", RESIDENT) != RESIDENT:  # A down cell's servers have no name.
                self.known.setdefault(server["id"], Known())

    def _delete(self, id):
        answer = self._about(id, "delete", "DELETE")
        self.known[id].deleted = None if answer.unknown else True

    def _change(self, id):
        status = self._about(id, "read", "GET").body.get("server", {}).get("status")
        if status == "MIGRATING":
            self._abort(id)
        elif status == "ERROR":
            self._delete(id)
        elif status in ACTIONS:
            body = self.chance.choice(ACTIONS[status])
            verb = "migrate" if body is MIGRATE else "other action"
            answer = self._about(id, verb, "POST", "/action", [400, 409], json=body, client=self.admin)
            if answer.acknowledged:
                self.known[id].requests.append(answer.request_id)
                self.known[id].migrations += body is MIGRATE
                if body is MIGRATE and self.chance.random() < 0.35:
                    self._abort(id)

    def _abort(self, id):
        listed = self._about(id, "read", "GET", "/migrations", client=self.admin)
        for migration in listed.body.get("migrations", ()):
            path = f"/migrations/{migration['id']}"
            if self._about(id, "abort", "DELETE", path, [409], client=self.admin).acknowledged:
                self.known[id].aborted.add(migration["id"])

    def check(self):
        listed = self._read(f"{SERVERS}/detail", self.client)["servers"]
        present = {server["id"]: server for server in listed}
        counted = self._read("/compute/v2.1/limits", self.client)["limits"]["absolute"]["totalInstancesUsed"]
        if counted != len(present):
            yield f"Quota counts {counted} servers, and there are {len(present)}."
        for id, server in present.items():
            if server["name"] in self.refused_names:
                yield f"Server {id} exists, though its boot was refused."
            if server["OS-EXT-STS:task_state"] or server["status"] in ("BUILD", "UNKNOWN"):
                yield f"Server {id} is stuck in {server['status']}."
            if server["status"] == "ERROR" and not server.get("fault"):
                yield f"Server {id} is in ERROR, and does not say why."
        addresses = [
            each["addr"] for server in listed for net in server["addresses"].values() for each in net
        ]
        if len(set(addresses)) != len(addresses):
            yield "Two servers have one address."
        for id, known in self.known.items():
            if known.deleted is (id in present):
                yield f"Server {id} {'outlived its delete' if known.deleted else 'is lost'}."
        yield from self._check_migrations()

    def check_actions(self, outcomes):
        """`outcomes` has each request whose action has ended."""
        for id, known in self.known.items():
            for request in known.requests:
                if request not in outcomes:
                    yield f"Request {request} on server {id} was acknowledged, and never ended."

    def _check_migrations(self):
        migrations, path = defaultdict(dict), "/compute/v2.1/os-migrations?migration_type=live-migration"
        while path:
            page = self._read(path, self.admin)
            for each in page["migrations"]:
                migrations[each["instance_uuid"]][each["id"]] = each["status"]
            links = page.get("migrations_links")
            path = links and links[0]["href"].removeprefix(self.client.cloud.url)
        for id, known in self.known.items():
            statuses = migrations[id]
            if known.deleted is False and len(statuses) < known.migrations:
                yield f"Server {id} has {len(statuses)} of its {known.migrations} migrations."
            for number, status in statuses.items():
                # A guest may arrive before an abort reaches its host.
                if status not in ("completed", "cancelled", *(() if number in known.aborted else ["error"])):
                    yield f"Migration {number} of server {id} is {status}."

    def _read(self, path, client):
        return client.get(path, version=VERSION, expect=200).json()
