"""Empty a host, by starting a migration for each of its servers, as its child, and waiting for them to end.

It keeps no list. Each round looks at what is on the host now, so a server that was still being built, or was
on its way there, is moved too. A stopped server is migrated cold, one at a time, and the drain confirms that.
"""

from contextlib import suppress
from functools import cached_property

from django.db.models import Q

from cloudsite.core.db import CONTROL
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Abort, Next, NoDeadline, Workflow, step
from cloudsite.core.policy import Caller
from compute import states
from compute.models import Drain, DrainStatus, Host, Migration, MigrationStatus, MigrationType, Server
from compute.states import State, Task
from compute.store import drains, undelivered
from compute.store.drains import Outcome, Standing
from compute.store.migrations import UNDER_WAY, live_in, update_migration
from compute.workflows.destinations import DestinationRequest
from compute.workflows.live_migration import enqueue, take_back_all
from compute.workflows.resizing import begin_confirming, begin_migrating

POLL = 1.0
_WHILE_SCHEDULING = 0.05


class DrainHost(Workflow):
    """Its subject is the host's name, and its data holds the `drain`'s id."""

    kind = drains.KIND
    allowed_seconds = NoDeadline("It lasts as long as its migrations, which have their own limits.")

    @classmethod
    def on_cancel(cls, operation: Operation, caller: Caller) -> None:
        drains.mark_cancelling(operation.database, pk=operation.data["drain"])

    @cached_property
    def drain(self) -> Drain:
        return Drain.objects.get(pk=self.data["drain"])

    @property
    def caller(self) -> Caller:
        """Whom the migrations and the action log name. They were authorised when the drain began."""
        return Caller(self.drain.user_id, self.drain.project_id, frozenset())

    @step
    def empty(self) -> Next:
        if Host.objects.filter(name=self.subject, disabled=False).exists():
            raise Abort("The host was enabled again.")
        self._confirm_copies()
        expected = self._expects_arrivals()  # Asked first: by the next line they are among its servers.
        standings = drains.standings(self.drain)
        # One chooses at a time, so that each sees the claims of those before it, as the preview does.
        if any(each.detail == MigrationStatus.ACCEPTED for each in standings):
            return self.sleep(_WHILE_SCHEDULING)
        if due := next((each for each in standings if each.outcome is Outcome.DUE), None):
            return self._send_away(due)
        if waiting := self.wait_for_children(look_every=POLL):
            return waiting
        outcomes = {each.outcome for each in standings}
        # Moves that others asked for are no children, and neither are those of a drain that release 2 began.
        if expected or outcomes & {Outcome.BUSY, Outcome.MOVING}:
            return self.sleep(POLL)
        return self._end(DrainStatus.INCOMPLETE if Outcome.STAYS in outcomes else DrainStatus.DRAINED)

    def undo(self) -> Next:
        """Servers that have left stay away, and the host stays disabled. A copy that has begun is let end."""
        own = live_in(self.database).filter(drain_id=self.drain.pk)
        with self.transaction():
            take_back_all(self.caller, own.filter(error=""))
        copying = self._is_copying()  # Asked first too, in case it ends before the next line.
        self._confirm_copies()
        touched = Migration.objects.filter(drain_id=self.drain.pk).values("server_id")
        unsettled = Server.objects.filter(uuid__in=touched, host=self.subject, task=Task.MIGRATING)
        if own.exists() or unsettled.exists() or copying or self._is_copying():
            return self.sleep(0.2)
        return self.wait_for_children(look_every=POLL) or self._end(DrainStatus.CANCELLED)

    def _send_away(self, due: Standing) -> Next:
        with self.starting_children():
            server = Server.objects.select_for_update().get(uuid=due.server_id)
            idle_here = server.host == self.subject and server.task is None
            if idle_here and server.state in states.LIVE_MIGRATE.sources:
                migration = enqueue(self.caller, server, DestinationRequest())
                update_migration(migration, drain_id=self.drain.pk)
            elif idle_here and server.state == State.STOPPED:
                if self._is_copying():
                    return self.sleep(POLL)
                update_migration(begin_migrating(self.caller, server), drain_id=self.drain.pk)
            return self.sleep(_WHILE_SCHEDULING)

    def _is_copying(self) -> bool:
        cold = Migration.objects.filter(drain_id=self.drain.pk, type=MigrationType.COLD)
        return cold.filter(status__in=drains.COPYING).exists()

    def _confirm_copies(self) -> None:
        finished = Migration.objects.filter(drain_id=self.drain.pk, status=MigrationStatus.FINISHED, error="")
        for migration in finished:
            # Refused while its new host is down, or if its owner has just deleted or reverted it.
            with suppress(Conflict), self.starting_children():
                server = Server.objects.select_for_update().get(uuid=migration.server_id)
                if finished.filter(pk=migration.pk).exists():
                    begin_confirming(self.caller, server)

    def _expects_arrivals(self) -> bool:
        booting = operations.unfinished(CONTROL, kind=undelivered.KIND, data__server__host=self.subject)
        under_way = (*UNDER_WAY, MigrationStatus.ACCEPTED, MigrationStatus.MIGRATING)
        arriving = Q(destination=self.subject, status__in=under_way)
        returning = Q(source=self.subject, status=MigrationStatus.REVERTING)
        return booting.exists() or Migration.objects.filter(arriving | returning).exists()

    def _end(self, status: DrainStatus) -> Next:
        with self.transaction():
            drains.finish(self.drain, status)
            return self.done()
