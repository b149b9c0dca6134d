"""The storage behind volumes, and how full it is."""

from cloudsite.console.dialogs import Dialog, dialog
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.volumes import policies
from cloudsite.volumes.actions import storage as actions
from cloudsite.volumes.queries import storage

plain_page("backends", policies.MANAGE_STORAGE)


@panel("backends", policies.MANAGE_STORAGE, every=5)
def table(visit: Visit) -> Context:
    shown, usage = visit.paginate(storage.every_backend(visit.caller)), storage.backend_usage(visit.caller)
    rows = [
        (each, (each.total_bytes or 0) - (each.free_bytes or 0), *usage.get(each.name, (0, 0)))
        for each in shown
    ]
    return {"page": shown, "rows": rows}


@dialog("disable-backend", policies.MANAGE_STORAGE, "Disable")
class Disable(Dialog):
    find = storage.get_backend
    title = "Disable {}?"
    about = "It will take no new volumes, but for copies of its own. Those that it has go on working."

    def perform(self) -> str:
        actions.set_backend_disabled(self.caller, self.subject, True)
        return f"Disabled {self.called}."


@dialog("enable-backend", policies.MANAGE_STORAGE, "Enable", instant=True)
class Enable(Dialog):
    find = storage.get_backend

    def perform(self) -> str:
        actions.set_backend_disabled(self.caller, self.subject, False)
        return f"Enabled {self.called}."
