"""An audit reads the whole cloud and asks every host, so it runs only when someone asks for it."""

from collections import Counter

from django import forms

from cloudsite.audit import policies
from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.findings import Result
from cloudsite.audit.queries.report import audit
from cloudsite.console.dialogs import Dialog, Done, Item, dialog
from cloudsite.console.queries import names
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import counted

MOST_AT_ONCE = 200

plain_page("audit", policies.READ)


@panel("findings", policies.READ, every=0)
def findings(visit: Visit) -> Context:
    report = audit(visit.caller)
    shown = visit.paginate(report.findings)
    known = names.of_subjects(visit.caller, (each.subject for each in shown))
    return {"report": report, "page": shown, "rows": [(each, known.get(each.subject)) for each in shown]}


@dialog("repair", policies.REPAIR, "Repair")
class Repair(Dialog):
    """With an id, that finding only. The form carries the ids that it showed, so no others are repaired."""

    about = "A finding that has changed since this preview is left alone."
    previewed = forms.CharField(widget=forms.HiddenInput, max_length=17 * MOST_AT_ONCE)

    def prepare(self) -> None:
        if self.is_bound:
            return
        found = [each for each in audit(self.caller).repairable if self.id in ("", each.id)][:MOST_AT_ONCE]
        self.title = f"Make {counted(len(found), 'repair')}?" if found else ""
        self.blocked = "" if found else "Nothing is left that can be repaired from here."
        known = names.of_subjects(self.caller, (each.subject for each in found))
        self.items = [Item(known.get(each.subject, each.subject), str(each.repair)) for each in found]
        self.initial = {"previewed": " ".join(each.id for each in found)}

    def basis(self) -> list[object]:
        """`previewed` holds it to what it showed, with no second audit."""
        return []

    def perform(self) -> Done:
        outcomes = repair(self.caller, self.cleaned_data["previewed"].split())
        counts = Counter(each.result for each in outcomes)
        self.items = [Item("Failed", each.reason, True) for each in outcomes if each.result is Result.FAILED]
        words = {Result.REPAIRED: "repaired", Result.GONE: "changed meanwhile", Result.FAILED: "failed"}
        summary = ", ".join(f"{count} {words[result]}" for result, count in counts.items())
        return Done(f"{summary}.", stay=bool(self.items))
