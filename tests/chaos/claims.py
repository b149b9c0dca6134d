"""Claim through Placement, from several threads, on a provider that is too small for all of them."""

from uuid import UUID

from tests.chaos.jobs import Job

PROVIDER = str(UUID(int=1))
SHARED = str(UUID(int=2))
"""A consumer that every thread adds one to. A lost update would leave it short."""
CAPACITY = 40
VERSION = "1.28"


def provide(admin):
    admin.post("/placement/resource_providers", json={"name": "chaos", "uuid": PROVIDER}, expect=201)
    stock = {"VGPU": {"total": CAPACITY}, "IPV4_ADDRESS": {"total": 1_000_000}}
    body = {"resource_provider_generation": 0, "inventories": stock}
    admin.put(f"/placement/resource_providers/{PROVIDER}/inventories", json=body, expect=200)


def check_shared(admin, jobs):
    least, unknown = (sum(job.additions[known] for job in jobs) for known in (True, False))
    held = _amount(admin.get(f"/placement/allocations/{SHARED}", expect=200).json())
    if not least <= held <= least + unknown:
        yield f"The shared consumer holds {held}, after {least} additions and {unknown} unknown ones."


class Claims(Job):
    pause = 0.5

    def __init__(self, client, seed):
        super().__init__(client, seed)
        self.possible = {str(UUID(int=self.chance.getrandbits(128))): {0} for _ in range(5)}
        """What each of this thread's own consumers may hold."""
        self.additions = {True: 0, False: 0}

    def act(self):
        consumer = self.chance.choice([*self.possible, *[SHARED] * 5])
        path = f"/placement/allocations/{consumer}"
        held = self.send("read", "GET", path, version=VERSION)
        if not held.acknowledged:
            return
        self.violations += self._compare(consumer, held.body)
        size = self.chance.randrange(1, 9)
        resources = {"IPV4_ADDRESS": _amount(held.body) + 1} if consumer == SHARED else {"VGPU": size}
        body = {
            "allocations": {PROVIDER: {"resources": resources}},
            "consumer_generation": held.body.get("consumer_generation"),
            "project_id": "chaos",
            "user_id": "chaos",
        }
        answer = self.send("claim", "PUT", path, json=body, version=VERSION, refusals=[409])
        if not (answer.acknowledged or answer.unknown):
            return
        if consumer == SHARED:
            self.additions[answer.acknowledged] += 1
        else:
            self.possible[consumer] = {size, *(self.possible[consumer] if answer.unknown else ())}

    def check(self):
        for consumer in self.possible:
            held = self.client.get(f"/placement/allocations/{consumer}", expect=200).json()
            yield from self._compare(consumer, held)

    def _compare(self, consumer, held):
        if consumer != SHARED and _amount(held) not in self.possible[consumer]:
            yield f"Consumer {consumer} holds {_amount(held)}, and not one of {self.possible[consumer]}."


def _amount(held):
    return sum(held["allocations"].get(PROVIDER, {}).get("resources", {}).values())
