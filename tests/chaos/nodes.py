"""Allocate and free bare-metal nodes, from several threads that want more than there are."""

from uuid import UUID

from tests.chaos.jobs import Job
from tests.kit.waiting import eventually

ALLOCATIONS = "/baremetal/v1/allocations"
VERSION = "1.60"
NODES = 5
MOST_ALLOCATIONS = 4


def enrol(admin):
    for number in range(NODES):
        body = {"name": f"chaos{number}", "driver": "fake-hardware", "resource_class": "chaos"}
        admin.post("/baremetal/v1/nodes", json=body, version=VERSION, expect=201)
    for verb, state in (("manage", "manageable"), ("provide", "available")):
        for number in range(NODES):
            path = f"/baremetal/v1/nodes/chaos{number}/states/provision"
            admin.put(path, json={"target": verb}, version=VERSION, expect=202)
        path = f"/baremetal/v1/nodes?resource_class=chaos&provision_state={state}"
        eventually(lambda path=path: len(admin.get(path, version=VERSION).json()["nodes"]) == NODES, state)


class Allocations(Job):
    pause = 0.5

    def __init__(self, client, seed):
        super().__init__(client, seed)
        self.exists = {}
        """For each allocation True, False, or None if that is unknown."""
        self.nodes = {}

    def act(self):
        mine = [uuid for uuid, exists in self.exists.items() if exists is not False]
        if self.chance.random() > len(mine) / (MOST_ALLOCATIONS + 1):
            self._allocate()
        else:
            uuid = self.chance.choice(mine)
            self._free(uuid) if self.chance.random() < 0.7 else self._watch(uuid)

    def _allocate(self):
        uuid = str(UUID(int=self.chance.getrandbits(128), version=4))
        body = {"uuid": uuid, "resource_class": "chaos"}
        answer = self.send("allocate", "POST", ALLOCATIONS, json=body, version=VERSION)
        self.exists[uuid] = None if answer.unknown else answer.acknowledged

    def _about(self, uuid, verb, method):
        refusals = () if self.exists[uuid] else [404]
        return self.send(verb, method, f"{ALLOCATIONS}/{uuid}", version=VERSION, refusals=refusals)

    def _free(self, uuid):
        answer = self._about(uuid, "free", "DELETE")
        if answer.status == 404:
            del self.exists[uuid]  # An unanswered create may yet commit, so nothing is promised.
        else:
            self.exists[uuid] = None if answer.unknown else False

    def _watch(self, uuid):
        node = self._about(uuid, "read", "GET").body.get("node_uuid")
        if node and self.nodes.setdefault(uuid, node) != node:
            self.violations.append(f"Allocation {uuid} was given a second node.")

    def check(self):
        listed = self.client.get(ALLOCATIONS, version=VERSION, expect=200).json()["allocations"]
        present = {each["uuid"]: each for each in listed}
        for uuid, exists in self.exists.items():
            if exists is (uuid not in present):
                yield f"Allocation {uuid} {'is lost' if exists else 'outlived its delete'}."
        for uuid, each in present.items():
            if not {"active": each["node_uuid"], "error": each["last_error"]}.get(each["state"]):
                yield f"Allocation {uuid} is {each['state']}, with no node and no error."
        nodes = [each["node_uuid"] for each in listed if each["node_uuid"]]
        if len(set(nodes)) != len(nodes):
            yield "A node was handed out twice."
