"""Find nodes for allocations and batches. No driver is involved.

A node is chosen, checked and marked under its row lock, in the transaction that also ends the operation.
That commits only for the operation's present owner, so a conductor that was replaced hands out nothing.
Rows that others have locked are skipped, never waited on, and looked at again a moment later.
"""

from django.utils import timezone

from baremetal.models import Allocation, Batch, Demand
from baremetal.states import AllocationState
from baremetal.store import allocations, matching
from cloudsite.core.operations.workflow import LEASE, Next, NoDeadline, Workflow, step
from cloudsite.core.options import Option
from placement.service import GenerationConflict

LONGEST_TAKE_OVER = 60.0
TAKE_OVER = Option(
    "allocation_takeover_seconds",
    20.0,
    "Seconds, 60 at most, after which a silent conductor's allocations are adopted. 0 turns that off.",
)
LOCK_PATIENCE = Option(
    "allocation_lock_wait_seconds", 60.0, "Seconds that an allocation waits for nodes that are only locked."
)
QUEUE_POLL = 1.0
PROMPT_BATCHES = 5
"""An owner's first so many batches look every `QUEUE_POLL`. Later ones look ever less often."""
SLOWEST_POLL = 30.0


class _Allocating(Workflow):
    model: type[Allocation] | type[Batch]
    aborts_on = (GenerationConflict,)  # Its UUID is another consumer's in Placement.
    allowed_seconds = NoDeadline(
        f"It gives up by itself, after {LOCK_PATIENCE.variable} or its batch's own wait."
    )

    @classmethod
    def lease_seconds(cls) -> float:
        return min(TAKE_OVER.value, LONGEST_TAKE_OVER) if cls.adoptable() else LEASE.value

    @classmethod
    def adoptable(cls) -> bool:
        return TAKE_OVER.value > 0

    def undo(self) -> Next:
        return self.fail(f"The allocation failed. {self.operation.error}")

    def fail(self, reason: str) -> Next:
        with self.transaction():
            allocations.settle(self.model, self.subject, AllocationState.ERROR, last_error=reason)
            return self.done()

    def wait_for_locks(self) -> Next | None:
        """Come back soon, and then less and less soon. None once that has gone on for too long."""
        waited = self.data.get("waited", 0.0)
        if waited >= LOCK_PATIENCE.value:
            return None
        pause = min(max(waited, 0.05), 1.0)
        self.data["waited"] = waited + pause
        return self.sleep(pause)


class Allocate(_Allocating):
    kind = allocations.ALLOCATE
    model = Allocation

    @step
    def find_node(self) -> Next:
        allocation = allocations.BY_UUID.first(uuid=self.subject)
        if allocation is None:
            return self.done()
        ahead = matching.batches_ahead_of(allocation)
        kept = matching.set_aside(ahead)
        nodes = matching.qualifying(allocation)
        nodes = nodes.exclude(pk__in=kept) if kept else nodes
        with self.transaction():
            if allocations.take_one(allocation, nodes):
                return self.done()
        if nodes.exists() and (later := self.wait_for_locks()):
            return later
        if _queue_moved(allocation, ahead):
            return self.sleep(0)
        return self.fail(f"No node qualifies. {matching.explain(allocation, kept)}")


class AllocateBatch(_Allocating):
    kind = allocations.ALLOCATE_BATCH
    model = Batch

    @step
    def find_nodes(self) -> Next:
        batch = Batch.objects.filter(uuid=self.subject).first()
        if batch is None:
            return self.done()
        offers = matching.offers(batch)
        if len(offers) < batch.count and (later := self._wait_for_nodes(batch)):
            return later  # Without the cost of reading the queue.
        ahead = matching.batches_ahead_of(batch)
        kept = matching.set_aside(ahead)
        chosen = matching.choose(offers, batch.count, batch.max_per_group, without=kept)
        if len(chosen) == batch.count and (outcome := self._take(batch, chosen) or self.wait_for_locks()):
            return outcome
        if _queue_moved(batch, ahead):
            return self.sleep(0)
        if later := self._wait_for_nodes(batch):
            return later
        spread = f" A spread by {batch.spread_by} can use {len(chosen)}." if batch.spread_by else ""
        return self.fail(f"The batch needs {batch.count}. {matching.explain(batch, kept)}{spread}")

    def _wait_for_nodes(self, batch: Batch) -> Next | None:
        """None once its wait is over."""
        remaining = (batch.wait_until - timezone.now()).total_seconds()
        if remaining <= 0:
            return None
        pause = QUEUE_POLL * max(matching.ahead_of_same_owner(batch) / (PROMPT_BATCHES - 1), 1)
        return self.sleep(min(remaining, pause, SLOWEST_POLL))

    def _take(self, batch: Batch, chosen: list[int]) -> Next | None:
        """None if any of them is locked, or no longer qualifies."""
        with self.transaction():
            return self.done() if allocations.take_all(batch, chosen) else None


def _queue_moved(demand: Demand, ahead: list[Batch]) -> bool:
    """A batch that was served while we looked may have been counted twice: as waiting, and by its nodes."""
    return bool(ahead) and matching.batches_ahead_of(demand) != ahead
