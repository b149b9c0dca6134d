"""Power changes, and the work of each passing provision state."""

from baremetal import raid
from baremetal.states import MOVES, Power, PowerAction, Verb
from baremetal.store import provisioning, records
from baremetal.workflows.node_work import POWER_POLL, NodeWork
from cloudsite.core.operations.workflow import Next, step


class ChangePower(NodeWork):
    """A reboot is off and then on, since each of those is safe to repeat and a reset is not."""

    kind = "baremetal.power"

    @classmethod
    def time_limit(cls) -> float:
        """Unless the request gives its own."""
        return provisioning.POWER_TIMEOUT.value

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
                provisioning.begin(node, MOVES[node.provision_state][Verb(verb)], {})
            return self.done()


class Inspect(NodeWork):
    kind = "baremetal.inspect"

    @step
    def read_inventory(self) -> Next:
        found = self.machine.inventory()
        with self.finishing() as node:
            provisioning.record_inventory(node, found)
            return self.done()


class Clean(NodeWork):
    """Leave the machine off, with its RAID as the steps say. Disks are not erased."""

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
            if self.machine.image() != iso:
                self.confirm_ownership()
                self.machine.insert_image(str(iso))
            self.machine.set_boot_device("cdrom", persistent=True)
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
            return self.done()
