from cloudsite.console.dialogs import Dialog, dialog
from cloudsite.console.merged import Merged
from cloudsite.console.queries import names
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.core import policies
from cloudsite.core.operations import oversight
from cloudsite.identity.queries import users
from compute.policies import servers as server_policies
from compute.queries import activity

SHOWN = 40


@page("operations", "operations", policies.LIST_OPERATIONS)
def operations(visit: Visit) -> Context:
    return {"states": [(each.value, each.value.capitalize()) for each in oversight.Condition]}


@panel("workload", policies.LIST_OPERATIONS)
def workload(visit: Visit) -> Context:
    return {"counts": oversight.tally(visit.caller), "processes": oversight.processes(visit.caller)}


@panel("work", policies.LIST_OPERATIONS)
def table(visit: Visit) -> Context:
    caller, about = visit.caller, visit.get("q")
    state = visit.get("state") if visit.get("state") in list(oversight.Condition) else ""

    def read(start: int, stop: int) -> list[oversight.Work]:
        return oversight.search(caller, condition=state, about=about, limit=stop)[start:]

    found = visit.paginate(Merged(oversight.count(caller, condition=state, about=about), read), size=SHOWN)
    # The action log outlasts operations, and has the requests that needed none.
    logged = []
    if about.startswith("req-") and caller.may(server_policies.INDEX_ALL):
        logged = activity.recent(caller, all_projects=True, limit=SHOWN, request_id=about)
    subjects = names.of_subjects(caller, [each.subject for each in found])
    people = users.names([*(each.user_id for each in found), *(each.user_id for each in logged)])
    return {
        "work": [(each, subjects.get(each.subject, each.subject)) for each in found],
        "logged": logged,
        "users": people,
        "filtered": about or state,
        "page": found,
        "merged": True,
    }


@dialog("retry-operation", policies.RETRY_OPERATION, "Retry", instant=True)
class Retry(Dialog):
    def perform(self) -> str:
        oversight.retry(self.caller, self.id)
        return "It will be tried now."


@dialog("cancel-operation", policies.CANCEL_OPERATION, "Cancel", danger=True)
class Cancel(Dialog):
    about = "What it has done so far is undone after its current step."
    submit = "Undo it"

    def prepare(self) -> None:
        work = oversight.find(self.caller, self.id)
        subject = names.of_subjects(self.caller, [work.subject]).get(work.subject, work.subject)
        self.title = f"Cancel {work.kind} of {subject}?"
        self.blocked = work.cannot_cancel or ""

    def perform(self) -> str:
        oversight.cancel(self.caller, self.id)
        return "It will be undone."
