"""Work that the previous release queues and this one must finish, asked for and followed only over HTTP."""

from tests.kit.waiting import eventually
from tests.upgrade.rehearsal.load import PORTS, SERVERS

OPTIONS = ("--cells=3", "--hosts=3", "--migration-seconds=3600")
"""A cell of its own, in which a migration runs until it is forced to complete."""
CELL = "cell3"
SOURCE, DRAINED, DESTINATION = (f"{CELL}-host{number}" for number in (1, 2, 3))
DRAIN = f"/cloudsite/v1/hosts/{DRAINED}/drain"
BATCHES = "/cloudsite/v1/baremetal/batches"
ALLOCATIONS = "/baremetal/v1/allocations"
GPU_NODE = {"resource_class": "demo", "traits": ["CUSTOM_GPU"]}
"""A local cloud has two."""


class Backlog:
    def __init__(self, cloud):
        """Call it before anything else boots: the other servers must stay out of its cell."""
        self.admin = cloud.admin
        self.migrating = [self.admin.boot(f"migrating-{number}", host=SOURCE) for number in range(4)]
        self.draining = [self.admin.boot(f"draining-{number}", host=DRAINED) for number in range(2)]
        cloud.manage("cell", "disable", CELL)

    def queue(self):
        """Migrations behind a slow one, a drain, and a batch that is one node short."""
        move = {"os-migrateLive": {"host": DESTINATION, "block_migration": "auto"}}
        for server in self.migrating:
            self.admin.post(f"{SERVERS}/{server}/action", json=move, version="2.74", expect=202)
        self.admin.post(DRAIN, expect=202)
        self._allocate("holder", GPU_NODE)
        self._wait_for_node("holder")
        batch = {**GPU_NODE, "name": "pair", "count": 2, "wait_seconds": 3600}
        self.admin.post(BATCHES, json=batch, expect=201)
        wanted = {SOURCE: ["running", "queued", "queued", "queued"], DRAINED: ["running", "queued"]}

        def statuses():
            return {host: [each["status"] for each in self._queue(host)] for host in wanted}

        eventually(lambda: statuses() == wanted, "the queues to form")
        self._as_queued = self._open_work()

    def ask_with_no_worker(self):
        self._booted = self.admin.boot("unattended", wait=False)
        self._allocate("unattended", {"resource_class": "demo"})
        assert self._server(self._booted)["status"] == "BUILD"
        assert self._allocation("unattended")["state"] == "allocating"

    def wait_for_what_was_asked(self):
        self.admin.wait_for_status(self._booted, "ACTIVE")
        self._wait_for_node("unattended")

    def finish(self):
        """Nothing has been lost or has lost its place. Abort one migration, and let all the rest end."""
        assert (found := self._open_work()) == self._as_queued, f"{self._as_queued} became {found}"
        assert (found["drain"], found["batch"]) == ("running", "allocating")
        aborted = self._queue(SOURCE)[2]
        self.admin.delete(_path_of(aborted), version="2.65", expect=202)
        assert self._migration_statuses(aborted["server_id"]) == ["cancelled"]
        self._check_rests_on(aborted["server_id"], {SOURCE})

        for host in (SOURCE, DRAINED):
            for migration in self._queue(host):
                self._force_in_its_turn(host, migration)
        for server in set(self.migrating) - {aborted["server_id"]}:
            self._check_rests_on(server, {DESTINATION})
            assert self._migration_statuses(server) == ["completed"]
        eventually(lambda: self._drain() == "drained", "the drain to end")
        for server in self.draining:
            self._check_rests_on(server, {SOURCE, DESTINATION})
            assert self._migration_statuses(server) == ["completed"]

        self.admin.delete(f"{ALLOCATIONS}/holder", version="1.60", expect=204)
        eventually(lambda: self._batch()["state"] == "active", "the batch to get its nodes")
        assert len(self._batch()["allocations"]) == 2
        moved = len(self.migrating) + len(self.draining) - 1
        print(f"    aborted 1 queued migration; finished {moved} migrations, the drain and the batch")

    def _open_work(self):
        queues = {
            host: [(each["uuid"], each["status"], each["position"]) for each in self._queue(host)]
            for host in (SOURCE, DRAINED)
        }
        return {**queues, "drain": self._drain(), "batch": self._batch()["state"]}

    def _force_in_its_turn(self, host, migration):
        def runs():
            head = self._queue(host)[0]
            return (head["uuid"], head["status"]) == (migration["uuid"], "running")

        eventually(runs, f"migration {migration['id']} to run")
        force = {"force_complete": None}
        self.admin.post(f"{_path_of(migration)}/action", json=force, version="2.65", expect=202)

    def _check_rests_on(self, server, hosts):
        """It is active on one of them, with its port and all of its claim."""
        host = self.admin.wait_for_status(server, "ACTIVE")["OS-EXT-SRV-ATTR:host"]
        assert host in hosts, f"{server} is on {host}"
        ports = self._get(f"{PORTS}?device_id={server}")["ports"]
        assert [port["binding:host_id"] for port in ports] == [host]
        (provider,) = self._get(f"/placement/resource_providers?name={host}")["resource_providers"]
        assert list(self._get(f"/placement/allocations/{server}")["allocations"]) == [provider["uuid"]]

    def _migration_statuses(self, server):
        found = self._get(f"/compute/v2.1/os-migrations?instance_uuid={server}", "2.65")["migrations"]
        return [each["status"] for each in found]

    def _allocate(self, name, demand):
        self.admin.post(ALLOCATIONS, json={**demand, "name": name}, version="1.60", expect=201)

    def _wait_for_node(self, name):
        eventually(lambda: self._allocation(name)["state"] != "allocating", f"allocation {name}")
        assert (found := self._allocation(name))["state"] == "active", found

    def _allocation(self, name):
        return self._get(f"{ALLOCATIONS}/{name}", "1.60")

    def _batch(self):
        return self._get(f"{BATCHES}/pair")

    def _drain(self):
        return self._get(DRAIN)["drain"]["status"]

    def _queue(self, host):
        return self._get(f"/cloudsite/v1/migration-queues/{host}")["queue"]["migrations"]

    def _server(self, server):
        return self._get(f"{SERVERS}/{server}")["server"]

    def _get(self, path, version=None):
        return self.admin.get(path, version=version, expect=200).json()


def _path_of(migration):
    return f"{SERVERS}/{migration['server_id']}/migrations/{migration['id']}"
