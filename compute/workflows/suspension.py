"""Suspend and resume."""

from cloudsite.core.operations.workflow import Next, step
from compute import states
from compute.states import Power
from compute.workflows.server import ServerWorkflow


class Suspend(ServerWorkflow):
    kind = "compute.suspend"
    transition = states.SUSPEND
    event = "compute_suspend_instance"

    @step
    def suspend(self) -> Next:
        self.driver.suspend(self.server.uuid)
        return self.conclude(power=Power.SUSPENDED)


class Resume(ServerWorkflow):
    kind = "compute.resume"
    transition = states.RESUME
    event = "compute_resume_instance"

    @step
    def resume(self) -> Next:
        self.driver.resume(self.server.uuid)
        return self.conclude(power=Power.RUNNING)
