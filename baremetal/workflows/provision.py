"""Power changes and provisioning, such as deploying. Each workflow holds the node's lock until it ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from baremetal import raid
from baremetal.drivers.protocol import BmcBusy, BmcRefused, Machine
from baremetal.models import Node
from baremetal.states import MOVES, Move, Power, PowerAction, Provision, Verb
from baremetal.store import drivers, erasure, provisioning, records
from cloudsite.core.operations.workflow import Next, Workflow, step

POWER_POLL = 1.0
BUSY_WAIT = 2.0
MOST_BUSY_WAITS = 90


class NodeWork(Workflow):
    max_attempts = 3
    aborts_on = (BmcRefused,)
    node: Node
    allowed_seconds = provisioning.TIME_LIMIT

    def perform(self, name: str) -> Next:
        node = Node.objects.filter(uuid=self.subject, locked_by=self.operation.pk).first()
        if node is None:
            return self.done()
        self.node = node
        try:
            with ExitStack() as self._connections:
                return super().perform(name)
        except BmcBusy:
            self.data["busy_waits"] = waits = self.data.get("busy_waits", 0) + 1
            if waits > MOST_BUSY_WAITS:
                raise
            return self.sleep(BUSY_WAIT)

    @cached_property
    def machine(self) -> Machine:
        return self._connections.enter_context(drivers.connect(self.node))

    def confirm_ownership(self) -> None:
        """Hardware has no fence. Call this just before changing it, to stop a conductor that was replaced."""
        self.fence()

    def powered(self, state: Power, then: Callable[[], Next], *, soft: bool = False) -> Next:
        """Ask once for this power state, and poll until the machine has it. `then` ends the step."""
        reached = self.machine.power_state() is state
        if not reached and self.data.get("asked_in") != self.operation.step:
            self.confirm_ownership()
            drivers.request_power(self.node, self.machine, state, soft=soft)
            self.data["asked_in"] = self.operation.step
            reached = self.machine.power_state() is state
        if not reached:
            return self.sleep(POWER_POLL)
        self.data["power"] = state.value
        return then()

    def insert(self, url: str) -> None:
        if self.machine.image() != url:
            self.confirm_ownership()
            self.machine.insert_image(url)

    def boot_from(self, device: str, then: Callable[[], Next], *, persistent: bool = True) -> Next:
        """`then` ends the step."""
        self.confirm_ownership()
        is_kept = self.machine.set_boot_device(device, persistent=persistent)
        with self.transaction():
            provisioning.record_boot_device(self.node, device, is_kept=is_kept)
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


class ChangePower(NodeWork):
    """A reboot is off and then on, since each of those is safe to repeat and a reset is not."""

    kind = "baremetal.power"
    allowed_seconds = provisioning.POWER_TIMEOUT  # Unless the request gives its own.

    @step
    def power_off(self) -> Next:
        action = PowerAction(self.data["action"])
        if action is PowerAction.ON:
            return self.goto(self.power_on)
        if action.outcome is Power.OFF:
            return self.powered(Power.OFF, self.finish, soft=action.is_soft)
        return self.powered(Power.OFF, lambda: self.goto(self.power_on), soft=action.is_soft)

    @step
    def power_on(self) -> Next:
        return self.powered(Power.ON, self.finish)


class Verify(NodeWork):
    """Show that the BMC answers, and touch nothing. Adopting a running machine needs no more."""

    kind = "baremetal.verify"

    @step
    def read_power(self) -> Next:
        if (state := self.machine.power_state()) is None:
            return self.sleep(POWER_POLL)
        self.data["power"] = state.value
        with self.finishing() as node:
            if (verb := self.data.get("then")) and not node.maintenance:
                provisioning.begin(
                    node, MOVES[node.provision_state][Verb(verb)], {"erase": self.data.get("erase")}
                )
            return self.done()


class Inspect(NodeWork):
    kind = "baremetal.inspect"

    @step
    def read_inventory(self) -> Next:
        found = self.machine.inventory()
        with self.finishing() as node:
            provisioning.record_inventory(node, found, forget_disks=self.data.get("forget_disks", False))
            return self.done()


class Clean(NodeWork):
    """Leave the machine off, with its RAID as the steps say. `disks.Erase` is the cleaning that erases."""

    kind = "baremetal.clean"

    @step
    def power_off(self) -> Next:
        return self.powered(Power.OFF, self._apply_steps)

    def _apply_steps(self) -> Next:
        with self.finishing() as node:
            for name in self.data.get("steps", ()):
                records.write(node, raid_config=node.target_raid_config if name == raid.CREATE else {})
            return self.done()


class Deploy(NodeWork):
    """Boot the ISO in `instance_info.boot_iso` from the virtual CD drive."""

    kind = "baremetal.deploy"

    @step
    def power_off(self) -> Next:
        return self.powered(Power.OFF, lambda: self.goto(self.insert_image))

    @step
    def insert_image(self) -> Next:
        if iso := self.node.instance_info.get("boot_iso"):
            self.insert(str(iso))
            persistent = drivers.describe(self.node).boot_persistence != "never"
            return self.boot_from("cdrom", lambda: self.goto(self.power_on), persistent=persistent)
        return self.goto(self.power_on)

    @step
    def power_on(self) -> Next:
        return self.powered(Power.ON, self.finish)


class TearDown(NodeWork):
    kind = "baremetal.tear_down"

    @step
    def power_off(self) -> Next:
        return self.powered(Power.OFF, lambda: self.goto(self.free))

    @step
    def free(self) -> Next:
        self.confirm_ownership()
        self.machine.eject_image()
        with self.finishing() as node:
            provisioning.remove_instance(node)
            if erase := self.data.get("erase") or erasure.required(node):
                provisioning.begin(node, Move(Provision.AVAILABLE, Provision.CLEANING), {"erase": erase})
            return self.done()
