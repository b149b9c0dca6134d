"""The steps that all of the agent's work shares: boot it, give it commands one by one, and switch it off.

The agent lists the commands that it has had since it started, and each step reads that list before it sends
one. So a worker may die at any point, and an agent whose machine has rebooted is given them all again.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from baremetal.drivers.agent import Agent, AgentUnreachable, Command, Outcome
from baremetal.drivers.agent_inventory import Report
from baremetal.models import AgentBoot, Node, Port
from baremetal.states import Power
from baremetal.store import agents, drivers
from baremetal.workflows.provision import NodeWork
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import CloudError
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.core.options import Option

PATIENCE = Option(
    "agent_wait_seconds", 1200.0, "Seconds that a node's agent may take to boot, or stay out of reach."
)
POLL = 30.0
"""The agent's heartbeats wake the work sooner."""


class AgentWork(NodeWork):
    has_commands = True

    @cached_property
    def boot(self) -> AgentBoot:
        return AgentBoot.objects.get(node=self.node, operation_id=self.operation.pk)

    @cached_property
    def report(self) -> Report:
        return Report.from_json(self.boot.report)

    def commands(self, done: Collection[str]) -> Iterator[Command]:
        """What the agent must do, in order, given its `report`. Those that are `done` may be left out."""
        return iter(())

    def check(self, results: Mapping[str, Any]) -> None:
        """Raise `Abort` unless these, by the commands' labels, prove the work done."""

    def conclude(self) -> Next:
        """The machine is off, and boots from its disk."""
        return self.finish()

    @step
    def power_off(self) -> Next:
        check = drivers.writing_problem if self.has_commands else drivers.agent_problem
        if problem := check(self.node):
            raise Abort(problem)
        return self.powered(Power.OFF, lambda: self.goto(self.insert_agent))

    @step
    def insert_agent(self) -> Next:
        self.insert(agents.url_of(self.boot, "boot.iso"))
        return self.boot_from("cdrom", lambda: self.goto(self.start_agent))

    @step
    def start_agent(self) -> Next:
        self.data["reached_at"] = time.time()
        return self.powered(Power.ON, lambda: self.goto(self.await_report))

    @step
    def await_report(self) -> Next:
        if self.boot.report is None:
            return self._wait(
                "The agent has not called. Check that the machine boots it and reaches the cloud."
            )
        self._check_machine()
        return self.goto(self.instruct if self.has_commands else self.stop_agent)

    @step
    def instruct(self) -> Next:
        if self.boot.callback_url is None:
            return self._wait("The agent has sent its inventory, and no heartbeat.")
        agent = Agent(self.boot.callback_url, agents.token_of(self.boot), self.boot.fingerprint)
        try:
            outcomes = agent.outcomes()
            self.data["reached_at"] = time.time()
            if self._is_busy(outcomes):
                return self.sleep(POLL)
            self.boot.refresh_from_db()  # That may have been a new agent, whose disks have other names.
            done = {outcome.label for outcome in outcomes}
            for command in self.commands(done):
                if command.label not in done:
                    self.confirm_ownership()
                    outcomes.append(agent.start(command))
                    if self._is_busy(outcomes):
                        return self.sleep(POLL)
        except AgentUnreachable as error:
            return self._wait(error.message)
        self.check({outcome.label: outcome.result for outcome in outcomes})
        return self.goto(self.stop_agent)

    @step
    def stop_agent(self) -> Next:
        return self.powered(Power.OFF, lambda: self.goto(self.eject_agent))

    @step
    def eject_agent(self) -> Next:
        self.confirm_ownership()
        self.machine.eject_image()
        return self.boot_from("disk", self.conclude)

    def undo(self) -> Next:
        """The BMC is tried once. If the agent runs on, its token is worth nothing."""
        node = Node.objects.filter(uuid=self.subject, locked_by=self.operation.pk).first()
        if node and self.operation.step != self.power_off.__name__:
            self._switch_off(node)
        return super().undo()

    def _switch_off(self, node: Node) -> None:
        try:
            with drivers.connect(node) as machine:
                if machine.power_state() is not Power.OFF:
                    self.confirm_ownership()
                    machine.request_power(Power.OFF)
                if state := machine.power_state():
                    self.data["power"] = state.value
                self.confirm_ownership()
                machine.eject_image()
        except DatabaseUnavailable:
            raise
        except CloudError:
            pass

    def _wait(self, reason: str) -> Next:
        if time.time() > self.data["reached_at"] + PATIENCE.value:
            raise Abort(reason)
        return self.sleep(POLL)

    def _is_busy(self, outcomes: list[Outcome]) -> bool:
        for outcome in outcomes:
            if outcome.error is not None:
                raise Abort(f"The agent failed. {outcome.error.replace(agents.key_of(self.boot), '***')}")
        return any(outcome.is_running for outcome in outcomes)

    def _check_machine(self) -> None:
        """A wrong BMC address must not cost another machine its disks."""
        found = self.report.mac_addresses
        if self.node.ports.filter(address__in=found).exists():
            return
        if self.has_commands or self.node.ports.exists():
            raise Abort(
                "Its BMC booted a machine that has none of its ports. Check the BMC's address and the ports. "
                f"The machine has {', '.join(found[:8]) or 'no address'}."
            )
        if other := Port.objects.filter(address__in=found).first():
            raise Abort(f"Its BMC booted a machine with {other.address}, which is a port of another node.")
