from cloudsite.console.dialogs import Dialog, dialog
from cloudsite.console.screens import Context, Visit, panel, plain_page
from migrations_plan import policies
from migrations_plan.actions import backfills
from migrations_plan.queries.status import status
from migrations_plan.states import total

plain_page("upgrades", policies.SHOW)


@panel("upgrade", policies.SHOW, every=10)
def standing(visit: Visit) -> Context:
    found = status(visit.caller)
    return {"upgrade": found, "backfills": [(each, total(each.remaining)) for each in found.data_migrations]}


@dialog("start-backfill", policies.MIGRATE_DATA, "Start", instant=True)
class Start(Dialog):
    def perform(self) -> str:
        backfills.start(self.caller, self.id)
        return f"The workers are converting {self.id}."


@dialog("pause-backfill", policies.MIGRATE_DATA, "Pause", instant=True)
class Pause(Dialog):
    def perform(self) -> str:
        backfills.pause(self.caller, self.id)
        return f"Paused {self.id}. What is converted stays so."
