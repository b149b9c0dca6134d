"""Carry a new server from the control database, where its boot committed, into its cell.

The API does this itself before it answers. The operation is there for when it cannot: the cell has just
died, or the process does. The server, its first action and its spawn go in as one transaction, keyed by
the server's UUID. So however many tries there are, and however late a timed-out one commits, one wins.
"""

from django.db import IntegrityError
from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, transaction, writes
from cloudsite.core.operations.models import Operation, State
from cloudsite.core.operations.workflow import Next, NoDeadline, Workflow, step
from cloudsite.network import service as network
from compute import states
from compute.models import Action, ActionEvent, Server
from compute.queries import undelivered
from compute.workflows.spawn import Spawn


class Deliver(Workflow):
    """Its data holds the `cell`, the `server`'s fields and the data for its `spawn`."""

    kind = undelivered.KIND

    @classmethod
    def time_limit(cls) -> NoDeadline:
        return NoDeadline("The boot has committed, and waits for its cell however long that is down.")

    @step(committed=True)
    def insert(self) -> Next:
        _insert(self.operation)
        self.data.clear()
        return self.done()


def deliver_now(operation: Operation) -> None:
    """Do a delivery's work here, without waiting for a worker."""
    _insert(operation)
    still_open = {"id": operation.pk, "finished_at": None}
    writes.update(
        Operation,
        still_open,
        CONTROL,
        state=State.DONE,
        finished_at=Now(),
        data={},
        epoch=operation.epoch + 1,
    )


def _insert(operation: Operation) -> None:
    cell, server = operation.data["cell"], undelivered.server_of(operation)
    if operation.data.get("has_ports", True):
        server.port_copies = network.copy_ports(operation.subject)
    try:
        with transaction(cell):
            action = Action(
                server_id=server.uuid,
                name=states.CREATE.action,
                request_id=operation.request_id,
                user_id=server.user_id,
                project_id=server.project_id,
                message="Error" if server.fault else None,
                started_at=server.created_at,
            )
            server.action_id = writes.insert(action).pk
            writes.insert(server)
            if server.fault:
                ActionEvent.objects.create(
                    action=action,
                    name="conductor_schedule_and_build_instances",
                    error=server.fault["message"],
                    started_at=server.created_at,
                )
            else:
                Spawn.start_on(server, operation.data["spawn"])
    except IntegrityError:
        if not Server.objects.using(cell).filter(uuid=server.uuid).exists():
            raise
