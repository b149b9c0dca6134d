"""What all work on a node's hardware shares: it holds the node's lock, and frees it as it ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from baremetal.drivers.protocol import BmcRefused, Machine
from baremetal.models import Node
from baremetal.states import Power
from baremetal.store import drivers, provisioning, records
from cloudsite.core.operations.workflow import Abort, Next, Workflow

POWER_POLL = 1.0


class NodeWork(Workflow):
    max_attempts = 3
    node: Node

    @classmethod
    def time_limit(cls) -> float:
        return provisioning.TIME_LIMIT.value

    def perform(self, name: str) -> Next:
        node = Node.objects.filter(uuid=self.subject, locked_by=self.operation.pk).first()
        if node is None:
            return self.done()
        self.node = node
        try:
            with ExitStack() as self._connections:
                return super().perform(name)
        except BmcRefused as error:
            raise Abort(error.message) from None

    @cached_property
    def machine(self) -> Machine:
        return self._connections.enter_context(drivers.connect(self.node))

    def confirm_ownership(self) -> None:
        """Hardware has no fence. Call this just before changing it, to stop a conductor that was replaced."""
        with self.transaction():
            pass

    def powered(self, state: Power, then: Callable[[], Next], *, soft: bool = False) -> Next:
        """Ask once for this power state, and poll until the machine has it. `then` ends the step."""
        reached = self.machine.power_state() is state
        if not reached and self.data.get("asked_in") != self.operation.step:
            self.confirm_ownership()
            self.machine.request_power(state, soft=soft)
            self.data["asked_in"] = self.operation.step
            reached = self.machine.power_state() is state
        if not reached:
            return self.sleep(POWER_POLL)
        self.data["power"] = state.value
        return then()

    @contextmanager
    def finishing(self) -> Iterator[Node]:
        """The last transaction. The block gets the node, unlocked and in its target state."""
        with self.transaction():
            node = records.for_update(self.node)
            provisioning.finish(node, **self._observed())
            yield node

    def finish(self) -> Next:
        with self.finishing():
            return self.done()

    def undo(self) -> Next:
        with self.transaction():
            held = Node.objects.filter(uuid=self.subject, locked_by=self.operation.pk)
            for node in held.select_for_update(no_key=True):
                provisioning.give_up(node, self.operation.error, **self._observed())
            return self.done()

    def _observed(self) -> dict[str, object]:
        return {"power_state": self.data["power"], "power_failures": 0} if "power" in self.data else {}
