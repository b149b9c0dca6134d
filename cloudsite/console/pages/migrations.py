"""The queues of live migrations, their history, and the dialogs that abort or force one."""

from uuid import UUID

from django import forms

from cloudsite.console.dialogs import Dialog, Item, dialog
from cloudsite.console.queries import lists, names
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import counted
from cloudsite.core import context
from cloudsite.core.errors import NotFound
from cloudsite.identity.queries import users
from compute.actions import live_migrations
from compute.policies import migrations as policies
from compute.queries import migration_queues, migrations, servers
from compute.store import migration_queue

HISTORY = 15

plain_page("migrations", policies.SHOW_QUEUES)


@panel("queues", policies.SHOW_QUEUES, every=1)
def queues(visit: Visit) -> Context:
    found = migration_queues.every(visit.caller)
    return {"queues": found, "users": users.names(e.user_id for queue in found for e in queue.migrations)}


@panel("moves", policies.LIST_ALL, every=5)
def history(visit: Visit) -> Context:
    ended = visit.paginate(lists.ended_migrations(visit.caller), size=HISTORY)
    return {
        "page": ended,
        "merged": True,
        "names": names.of_servers(visit.caller, (each.server_id for each in ended)),
    }


class _OnMigration(Dialog):
    """Its id is the server's and the migration's, with a slash between."""

    def prepare(self) -> None:
        self.server_id, _, self.migration_id = self.id.partition("/")
        try:
            self.migration = migrations.show(self.caller, self.server_id, self.migration_id)
        except NotFound:
            raise NotFound("That migration has ended already.") from None
        self.server = servers.get(self.caller, self.server_id).name
        self.title = self.title.format(self.server)


@dialog("abort-migration", policies.ABORT, "Abort", danger=True)
class Abort(_OnMigration):
    title = "Abort the migration of {}?"
    submit = "Abort the migration"

    def prepare(self) -> None:
        super().prepare()
        self.about = f"It is {self.migration.status}. The server goes on running on {self.migration.source}."

    def perform(self) -> str:
        live_migrations.abort(self.caller, self.server_id, self.migration_id)
        return f"Aborting the migration of {self.server}."


@dialog("force-migration", policies.FORCE_COMPLETE, "Force complete")
class ForceComplete(_OnMigration):
    title = "Force the migration of {} to complete?"
    about = "The guest is paused until the rest of its memory has been copied, or switches to post-copy."

    def perform(self) -> str:
        live_migrations.force_complete(self.caller, self.server_id, self.migration_id)
        return f"Completing the migration of {self.server}."


@dialog("abort-queued", policies.ABORT_QUEUED, "Abort all queued", danger=True)
class AbortQueued(Dialog):
    """With an id, on that host only."""

    about = "These servers stay where they are. Migrations that are running go on."
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)

    def prepare(self) -> None:
        caller = self.caller
        found = [migration_queues.of_host(caller, self.id)] if self.id else migration_queues.every(caller)
        self.items = [
            Item(entry.server_name, f"on {queue.host}", key=entry.uuid)
            for queue in found
            for entry in queue.migrations
            if entry.status in migration_queue.NOT_BEGUN
        ]
        waiting = [str(each.key) for each in self.items]
        previewed = self.data.get("previewed", "").split()
        # One that has left the queue since is no reason to ask again. One that has joined it is.
        self.shown = previewed if set(waiting) <= set(previewed) else waiting
        self.initial = {"previewed": " ".join(self.shown)}
        if self.is_bound:
            self.data["previewed"] = self.initial["previewed"]  # type: ignore[index]
        self.title = f"Abort {counted(len(self.items), 'queued migration')}?" if self.items else ""
        where = " in the cells that answer" if context.current().missing_cells else ""
        self.blocked = "" if self.items else f"No migration is waiting{where}."

    def basis(self) -> list[object]:
        return [self.shown]

    def perform(self) -> str:
        only = [UUID(str(each.key)) for each in self.items]
        aborted = live_migrations.abort_queued(self.caller, self.id or None, only=only)
        late = len(self.shown) - len(aborted)
        return f"Aborted {counted(len(aborted), 'migration')}." + (
            f" It was too late for {late}." if late else ""
        )
