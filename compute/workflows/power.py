"""Change a server's power: start, stop, reboot, pause and suspend, and their opposites."""

from cloudsite.core.operations.workflow import Abort, Next, step
from compute import states
from compute.drivers import HostUnreachable
from compute.policies import servers as policies
from compute.states import Power, State
from compute.workflows.server import POLL, ServerWorkflow, guest_of

OWED = "owed"
"""In the data of a start that nobody asked for: the server was ACTIVE until its host lost power."""


class Start(ServerWorkflow):
    kind = "compute.start"
    transition = states.START
    event = "compute_start_instance"

    @step
    def start(self) -> Next:
        try:
            self.start_guest()
        except (Abort, HostUnreachable) as error:
            if OWED in self.data and (self.host.is_down or isinstance(error, HostUnreachable)):
                # As it was before, so that a recovery or the host's return still starts it.
                return self.decline(str(error), state=State.ACTIVE, power=Power.UNKNOWN)
            raise
        return self.conclude(power=Power.RUNNING)


class Stop(ServerWorkflow):
    kind = "compute.stop"
    transition = states.STOP
    event = "compute_stop_instance"

    @step
    def stop(self) -> Next:
        has_stopped = self.host.is_off or self.stop_guest()
        return self.conclude(power=Power.SHUTDOWN) if has_stopped else self.sleep(POLL)


class SoftReboot(Start):
    kind = "compute.soft_reboot"
    transition = states.SOFT_REBOOT
    event = "compute_reboot_instance"

    @step
    def stop(self) -> Next:
        return self.goto(self.start) if self.stop_guest() else self.sleep(POLL)


class HardReboot(ServerWorkflow):
    kind = "compute.hard_reboot"
    transition = states.HARD_REBOOT
    event = "compute_reboot_instance"
    failure = State.ERROR

    @step
    def reboot(self) -> Next:
        self.require_sole_writer()
        self.driver.reboot(guest_of(self.server))
        return self.conclude(power=Power.RUNNING)


class Pause(ServerWorkflow):
    kind = "compute.pause"
    transition = states.PAUSE
    policy = policies.PAUSE
    event = "compute_pause_instance"

    @step
    def pause(self) -> Next:
        self.driver.pause(self.server.uuid)
        return self.conclude(power=Power.PAUSED)


class Unpause(ServerWorkflow):
    kind = "compute.unpause"
    transition = states.UNPAUSE
    policy = policies.UNPAUSE
    event = "compute_unpause_instance"

    @step
    def unpause(self) -> Next:
        self.require_sole_writer()
        self.driver.unpause(self.server.uuid)
        return self.conclude(power=Power.RUNNING)


class Suspend(ServerWorkflow):
    kind = "compute.suspend"
    transition = states.SUSPEND
    policy = policies.SUSPEND
    event = "compute_suspend_instance"

    @step
    def suspend(self) -> Next:
        self.driver.suspend(self.server.uuid)
        return self.conclude(power=Power.SUSPENDED)


class Resume(ServerWorkflow):
    kind = "compute.resume"
    transition = states.RESUME
    policy = policies.RESUME
    event = "compute_resume_instance"

    @step
    def resume(self) -> Next:
        self.require_sole_writer()
        self.driver.resume(self.server.uuid)
        return self.conclude(power=Power.RUNNING)
