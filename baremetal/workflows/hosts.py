"""What Compute asks of its hosts' BMCs. It starts these by their kinds, and reads the answers in their data.

A host is named by its UUID. None of them takes the node's lock, so that no other work can hold up a fence.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, ClassVar
from uuid import UUID

from baremetal.drivers.protocol import BmcError, BmcRefused, Machine
from baremetal.models import Node
from baremetal.states import Power
from baremetal.store import drivers, hosts, provisioning, records, simulated_bmcs
from baremetal.workflows.provision import POWER_POLL
from baremetal.workflows.upkeep import SYNC_THREADS
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import CloudError
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, Workflow, step

UNLINKED = "No bare-metal node is linked to it."
ASK_AGAIN_SECONDS = 15.0


class LinkHost(Workflow):
    """Its data holds the host's `name`, whether it `is_real`, and a `node`, which it fills in."""

    kind = "baremetal.link_host"
    allowed_seconds = 120
    aborts_on = (CloudError,)

    @step
    def link(self) -> Next:
        data = self.data
        with self.transaction():
            node = hosts.link(self.subject, data["name"], data["node"], is_real=data["is_real"])
            data |= {"node": str(node.uuid), "node_name": node.name}
            return self.done()


class SimulateHostBmcs(Workflow):
    """Its data gives the name of each of its `hosts`. It leaves the UUID and the name of their `nodes`."""

    kind = "baremetal.simulate_host_bmcs"
    allowed_seconds = 120

    @step
    def fit(self) -> Next:
        with self.transaction():
            nodes = simulated_bmcs.fit(self.data["hosts"])
            self.data["nodes"] = {host: [str(node.uuid), node.name] for host, node in nodes.items()}
            return self.done()


class UnlinkHosts(Workflow):
    kind = "baremetal.unlink_hosts"
    allowed_seconds = 120

    @step(committed=True)
    def unlink(self) -> Next:
        with self.transaction():
            hosts.unlink(self.data["hosts"])
            return self.done()


class ReadHostBmcs(Workflow):
    """Its data gives the UUID in the firmware of each of its `hosts`, or null. It leaves what it `found`."""

    kind = "baremetal.read_host_bmcs"
    allowed_seconds = 600

    @step
    def read(self) -> Next:
        expected = self.data["hosts"]
        nodes = {str(node.instance_uuid): node for node in hosts.nodes_of(expected)}
        with ThreadPoolExecutor(SYNC_THREADS, "bmc-check") as threads:
            slow = {
                host: threads.submit(_examine, node, expected[host])
                for host, node in nodes.items()
                if drivers.of(node).needs_bmc_address
            }
            found = {
                host: slow[host].result() if host in slow else _examine(node, expected[host])
                for host, node in nodes.items()
            }
        self.data["found"] = {host: found.get(host, {"problem": UNLINKED}) for host in expected}
        return self.done()


class _SwitchHost(Workflow):
    """It is done only once the BMC has read the `state`, for the machine whose UUID is in `machine`.

    It gives up at `until`, by the clock of whoever started it. So one that a frozen worker starts late does
    nothing.
    """

    state: ClassVar[Power]
    work_class = WorkClass.URGENT
    aborts_on = (BmcRefused,)
    allowed_seconds = provisioning.TIME_LIMIT

    @cached_property
    def node(self) -> Node:
        if node := hosts.nodes_of([self.subject]).first():
            return node
        raise Abort(UNLINKED)

    @step
    def switch(self) -> Next:
        if time.time() > self.data["until"]:
            raise Abort(self.data.get("problem", "No worker reached its BMC in time."))
        try:
            with drivers.connect(self.node) as machine:
                if problem := _other_machine(machine, self.data["machine"]):
                    raise Abort(problem)
                if self._reaches_state(machine):
                    with self.transaction():
                        records.write(self.node, power_state=self.state.value)
                        return self.done()
        except BmcRefused:
            raise
        except BmcError as error:
            self.data["problem"] = error.message
        return self.sleep(POWER_POLL)

    def _reaches_state(self, machine: Machine) -> bool:
        """It asks before it reads, since a reading may be stale. Many BMCs refuse what is already so."""
        if time.time() > self.data.get("asked_at", 0) + ASK_AGAIN_SECONDS:
            self.fence()
            try:
                drivers.request_power(self.node, machine, self.state)
            except BmcError:
                if machine.power_state() is not self.state:
                    raise
            self.data["asked_at"] = time.time()
        self.data["problem"] = f'Its BMC took the command, and does not read "{self.state}".'
        return machine.power_state() is self.state


class FenceHost(_SwitchHost):
    kind = "baremetal.fence_host"
    state = Power.OFF


class PowerHostOn(_SwitchHost):
    kind = "baremetal.power_host_on"
    state = Power.ON


def _examine(node: Node, expected: str | None) -> dict[str, Any]:
    found: dict[str, Any] = {"node": str(node.uuid), "node_name": node.name}
    try:
        with drivers.connect(node) as machine:
            found["problem"] = _other_machine(machine, expected)
            found |= {"is_other": bool(found["problem"]), "is_off": machine.power_state() is Power.OFF}
            if not (found["problem"] or machine.can_force_off()):
                found["problem"] = "Its BMC does not offer to cut the power."
    except DatabaseUnavailable:
        raise
    except CloudError as error:
        found["problem"] = error.message
    return found


def _other_machine(machine: Machine, expected: str | None) -> str | None:
    """Firmware and BMCs disagree on the byte order of a UUID's first half, and with IPMI of all of it."""
    if (
        expected
        and (theirs := machine.identity())
        and UUID(expected).bytes not in (theirs.bytes, theirs.bytes_le, theirs.bytes_le[::-1])
    ):
        return f"Its BMC controls the machine {theirs}, and the host is {expected}. Link the right node."
    return None
