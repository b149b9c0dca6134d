"""Freeze a guest in memory, and let it run again."""

from cloudsite.core.operations.workflow import Next, step
from compute import states
from compute.states import Power
from compute.workflows.server import ServerWorkflow


class Pause(ServerWorkflow):
    kind = "compute.pause"
    transition = states.PAUSE
    event = "compute_pause_instance"

    @step
    def pause(self) -> Next:
        self.driver.pause(self.server.uuid)
        return self.conclude(power=Power.PAUSED)


class Unpause(ServerWorkflow):
    kind = "compute.unpause"
    transition = states.UNPAUSE
    event = "compute_unpause_instance"

    @step
    def unpause(self) -> Next:
        self.driver.unpause(self.server.uuid)
        return self.conclude(power=Power.RUNNING)
