"""The base of all work on one server. Its rows live in the server's cell, with the server as their subject.

`power.py` has small examples. The work holds the server's task until it concludes or is undone, or until a
later action interrupts it, as a delete does. That action asks this work to cancel, and waits for it to end
before it takes a step of its own. So two workflows never drive one guest, and an `undo` or a committed step
must not wait for ever on a host that is down. An action that queues behind work on a volume takes the task
and waits in the same way, but cancels nothing.
"""

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar
from uuid import UUID

from django.db import models
from django.utils import timezone

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Abort, Next, NoDeadline, Workflow, confirm_lease
from cloudsite.core.options import Option
from cloudsite.core.policy import Policy
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import hardware
from compute.drivers import Driver, DriverError, Guest, HostUnreachable, NoSuchGuest, Size
from compute.host_states import MAY_RUN_GUESTS
from compute.models import EmbeddedFlavor, Host, Server
from compute.scheduler import Choice
from compute.states import Power, State, Transition
from compute.store import action_log, mappings, servers, stale_guests
from compute.store.action_log import Requester, log_action
from compute.store.drivers import driver_for
from compute.store.holdings import Assignment
from compute.store.servers import fault, update_server

SHUTDOWN_SECONDS = Option("shutdown_seconds", 60.0, "Seconds that a guest gets to stop before power is cut.")
ACTION_SECONDS = Option(
    "server_action_seconds",
    1800.0,
    "The deadline of an action on a server that moves no disk, on top of the time to shut its guest down.",
)
BUILD_SECONDS = Option(
    "server_build_seconds", 4 * 3600.0, "The deadline of a boot, rebuild, rescue, evacuation or unshelve."
)
COPY_SECONDS = Option(
    "server_copy_seconds",
    24 * 3600.0,
    "The deadline of a resize, cold migration, shelve, snapshot or backup.",
)
MOST_UNFINISHED = 10
"""On one server. Only an action that may interrupt its own kind, as a hard reboot does, could queue more."""
MOST_QUEUED = 100
"""Behind work on one server's volumes."""

POLL = 0.5
_POLLS_BETWEEN_REQUESTS = 20

_HOST = Prepared(lambda: Host.objects.filter(name=Param("name", models.CharField())))


def size_of(flavor: EmbeddedFlavor) -> Size:
    return Size(flavor.vcpus, flavor.memory_mb, flavor.root_gb, flavor.ephemeral_gb, flavor.swap)


def guest_of(server: Server, admin_password: str | None = None) -> Guest:
    uuid = str(server.uuid)
    return Guest(
        uuid=server.uuid,
        name=server.name,
        hostname=server.hostname,
        project_id=server.project_id,
        size=size_of(server.local_size),
        image_id=server.image_id,
        port_ids=tuple(network.port_ids(uuid)),
        availability_zone=server.availability_zone,
        launch_index=server.launch_index,
        key_name=server.key_name,
        public_key=server.public_key,
        admin_password=admin_password,
        metadata=server.metadata,
        user_data=base64.b64decode(server.user_data or ""),
        files={path: base64.b64decode(contents) for path, contents in server.files.items()},
        volumes=tuple(volumes.given_disks(uuid)) if volumes.has_volumes(uuid) else (),
        machine=hardware.load(server.machine),
    )


def poll_seconds(operation: Operation) -> float:
    """How long to sleep in a wait that is mostly short: the longer it has lasted, the less often to look."""
    return min(max((timezone.now() - operation.created_at).total_seconds() / 10, 0.05), 2)


class ServerWorkflow(Workflow):
    transition: ClassVar[Transition]
    policy: ClassVar[Policy | None] = None
    """With one it is a simple action: the API offers it, with no arguments, by its transition's name."""
    event: ClassVar[str]
    """Its name among the events of the action log."""
    failure: ClassVar[State | None] = None
    """The state that a failure leaves the server in; None for the one it had."""
    allowed_seconds: ClassVar[Option[float] | NoDeadline] = ACTION_SECONDS

    def before_step(self) -> None:
        self.server = servers.BY_UUID.all(uuid=UUID(self.subject))[0]
        """As it was when this step began."""
        confirm_lease()  # A worker that froze before that read would act on what later actions have made.

    @classmethod
    def time_limit(cls) -> float | NoDeadline:
        limit = super().time_limit()
        return limit if isinstance(limit, NoDeadline) else limit + SHUTDOWN_SECONDS.value

    @classmethod
    def start_on(cls, server: Server, data: Mapping[str, Any] | None = None, **options: Any) -> Operation:
        """Queue this work for the action that holds the server's task. `options` are the engine's."""
        options.setdefault("lane", server.host or "")
        data = {**(data or {}), "action": server.action_id}
        return operations.start(cls, server.uuid, database=server.cell, data=data, **options)

    @cached_property
    def host(self) -> Host:
        if host := self.find_host(self.server.host):
            return host
        raise Abort("The server has no host.")

    @cached_property
    def driver(self) -> Driver:
        if self.host.is_off:  # Each call would wait for its time-out, and hold up the server's restart.
            raise HostUnreachable
        return driver_for(self.host)

    @property
    def action_id(self) -> int:
        return int(self.data["action"])

    @property
    def interrupted(self) -> bool:
        """Whether a later action had taken the server's task when this step began."""
        return self.server.action_id != self.action_id

    def is_at(self, step: Callable[[], Next]) -> bool:
        """For `undo`: whether this is the step that the work had reached."""
        return self.operation.step == step.__name__

    def find_host(self, name: str | None) -> Host | None:
        return _HOST.first(name=name) if name else None

    def assignment(self, choice: Choice, generation: int | None = None) -> Assignment:
        owner = self.server.project_id, self.server.user_id
        return Assignment(self.subject, *owner, choice.host.name, choice.allocations, generation)

    def perform(self, name: str) -> Next:
        if self.data.get("interrupts"):
            if self.awaits_turn():
                return self.sleep(poll_seconds(self.operation))
            del self.data["interrupts"]
            self.server.refresh_from_db()  # The work that has just ended may have moved it.
        return super().perform(name)

    def awaits_turn(self) -> bool:
        """Whether earlier work on the server has yet to end."""
        if not self.data.get("interrupts"):
            return False
        return operations.unfinished(self.database, subject=self.subject, pk__lt=self.operation.pk).exists()

    def require_sole_writer(self, host: Host | None = None) -> None:
        """Call it before a guest is run, by default on the server's host. Its action may have asked."""
        if (host := host or self.host).state not in MAY_RUN_GUESTS:
            raise Abort("The host is fenced, and starts nothing until an operator has restored it.")
        try:
            stale_guests.require_sole_writer(self.server, host.name)
        except Conflict as refusal:
            raise Abort(refusal.message) from None

    def start_guest(self) -> None:
        self.require_sole_writer()
        self.driver.start(self.server.uuid)

    def undo(self) -> Next:
        """An override puts its own things back first."""
        return self.give_up()

    def conclude(self, **changes: Any) -> Next:
        """End well: put the server in the transition's resulting state, with these other changes."""
        if self.transition.result:
            changes.setdefault("state", self.transition.result)
        return self._end(changes, None)

    def give_up(self, **changes: Any) -> Next:
        """End an undo: free the server's task, and record the operation's error as its fault."""
        if self.failure:
            changes.setdefault("state", self.failure)
        changes.setdefault("fault", fault(self.operation.error))
        return self._end(changes, self.operation.error)

    def decline(self, reason: str, **changes: Any) -> Next:
        """End a committed step that finds, before it has changed anything, that it must not go on."""
        return self._end({"fault": fault(reason), **changes}, reason)

    def change_server(self, **changes: Any) -> None:
        """Write to the server, inside `self.transaction()`. Does nothing once interrupted."""
        servers.update_for_action(self.subject, self.action_id, **changes)

    def may_write_control(self, *, once: bool = False) -> bool:
        """The fence for the control database. Call it first in a transaction there, and write only if true.

        It is false once a later action has written. With `once` it is also false if this one has, which
        keeps a repeat from taking a thing twice, and a late worker from taking what `undo` gave back.
        """
        return mappings.fence(self.subject, self.action_id, once=once)

    def clear_from(self, host_name: str | None) -> bool:
        """Destroy the guest there, and say whether it is known to be gone.

        What a host will not remove now is an orphan, for its next guest sync.
        """
        if (host := self.find_host(host_name)) and not host.is_down:
            self.fence()
            with suppress(DriverError):
                driver_for(host).destroy(self.server.uuid)
                return True
        return host is None

    def withdraw_from(self, host: Host, *, is_spare: bool, may_run: bool) -> bool:
        """Undo the guest that this work has made there, and say whether it is sure not to be running.

        Unless it `is_spare`, a whole one may be the only copy of the server's disks, and is just stopped. A
        guest sync removes it once it is not. If it `may_run` and the host does not obey, its ports and
        volumes are quarantined.
        """
        obeyed = self.clear_from(host.name) if is_spare or self.interrupted else self._stop_on(host)
        if obeyed or host.is_fenced or not may_run:
            return True
        stale_guests.note(self.server, host)
        return False

    def host_obeys(self, call: Callable[[], None]) -> bool:
        """Make a call that undoes something on the server's host. True if it did, or there is no guest."""
        if self.host.is_down:
            return False
        self.fence()
        try:
            call()
        except DriverError as error:
            return isinstance(error, NoSuchGuest)
        return True

    def _stop_on(self, host: Host) -> bool:
        if host.is_down:
            return False
        self.fence()
        try:
            driver_for(host).power_off(self.server.uuid)
        except NoSuchGuest:
            self.clear_from(host.name)  # Half a copy is of no use.
        except DriverError:
            return False
        return True

    def log_event(self, error: str | None = None) -> None:
        action_log.log_event(self.action_id, self.event, self.server.host, error, self.operation.created_at)

    def stop_guest(self) -> bool:
        """Move a graceful stop along, and say whether it is over. If not, `sleep(POLL)` and ask again."""
        uuid, polls = self.server.uuid, self.data.get("shutdown_polls", 0)
        if polls % _POLLS_BETWEEN_REQUESTS == 0:  # A guest that is still booting misses the first.
            self.driver.shut_down(uuid)
        guest = self.driver.observe(uuid)
        if guest is None:
            raise NoSuchGuest(uuid)
        if guest.power == Power.RUNNING and polls * POLL < SHUTDOWN_SECONDS.value:
            self.data["shutdown_polls"] = polls + 1
            return False
        if guest.power != Power.SHUTDOWN:
            self.driver.power_off(uuid)
        return True

    def _end(self, changes: Mapping[str, Any], error: str | None) -> Next:
        if not self.interrupted and self.awaits_turn():  # Undone in the queue, it must not free the task yet.
            return self.sleep(poll_seconds(self.operation))
        self.data.pop("admin_password", None)  # The operation's row outlasts the work.
        with self.transaction():
            self.change_server(task=None, **changes)
            self.log_event(error)
            action_log.finish(self.action_id, failed=bool(error))
            return self.done()


def begin(
    caller: Requester,
    server: Server,
    workflow: type[ServerWorkflow],
    data: Mapping[str, Any] | None = None,
    **options: Any,
) -> Operation:
    """Give the server the workflow's task, log the action and queue the work. `options` are the engine's."""
    transition = workflow.transition
    require_state(server, transition)
    if transition.waits_for(server.task):
        if (queued := operations.unfinished(server.cell, subject=str(server.uuid)).count()) >= MOST_QUEUED:
            raise Conflict(f"Instance {server.uuid} has {queued} unfinished actions. Wait for them to end.")
        data = {**(data or {}), "interrupts": True}
    elif server.task:
        cut_short = operations.request_cancel(server.cell, subject=str(server.uuid))
        if cut_short >= MOST_UNFINISHED and transition.task == server.task:
            raise Conflict(
                f"Instance {server.uuid} has {cut_short} unfinished actions. Wait for them to end."
            )
        data = {**(data or {}), "interrupts": True}
    update_server(server, task=transition.task, action_id=log_action(caller, server, transition.action).pk)
    return workflow.start_on(server, data, **options)


def is_down(cell: str, host_name: str | None) -> bool:
    host = Host.objects.using(cell).filter(name=host_name).first()
    return host is None or host.is_down


def require_state(server: Server, transition: Transition) -> None:
    refusal = f"Cannot '{transition.action}' instance {server.uuid} while it"
    if server.state not in transition.sources:
        raise Conflict(f"{refusal} is in vm_state {server.state}")
    if not transition.allowed(server.state, server.task):
        raise Conflict(f"{refusal} is in task_state {server.task}")
    if transition.needs_host and not server.host:
        raise Conflict(f"{refusal} has no host. Delete it, and create another.")
