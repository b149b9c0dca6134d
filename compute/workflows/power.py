"""Start, stop and reboot."""

from cloudsite.core.operations.workflow import Next, step
from compute import states
from compute.states import Power, State
from compute.workflows.server import POLL, ServerWorkflow, guest_of


class Start(ServerWorkflow):
    kind = "compute.start"
    transition = states.START
    event = "compute_start_instance"

    @step
    def start(self) -> Next:
        self.driver.start(self.server.uuid)
        return self.conclude(power=Power.RUNNING)


class Stop(ServerWorkflow):
    kind = "compute.stop"
    transition = states.STOP
    event = "compute_stop_instance"

    @step
    def stop(self) -> Next:
        return self.conclude(power=Power.SHUTDOWN) if self.stop_guest() else self.sleep(POLL)


class SoftReboot(ServerWorkflow):
    kind = "compute.soft_reboot"
    transition = states.SOFT_REBOOT
    event = "compute_reboot_instance"

    @step
    def stop(self) -> Next:
        return self.goto(self.start) if self.stop_guest() else self.sleep(POLL)

    @step
    def start(self) -> Next:
        self.driver.start(self.server.uuid)
        return self.conclude(power=Power.RUNNING)


class HardReboot(ServerWorkflow):
    kind = "compute.hard_reboot"
    transition = states.HARD_REBOOT
    event = "compute_reboot_instance"
    failure = State.ERROR

    @step
    def reboot(self) -> Next:
        self.driver.reboot(guest_of(self.server))
        return self.conclude(power=Power.RUNNING)
