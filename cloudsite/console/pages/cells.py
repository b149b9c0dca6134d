from cloudsite.console.dialogs import Dialog, dialog
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.db import CELL0
from cloudsite.core.db import cells as registry
from cloudsite.core.fleet.release import RELEASE
from cloudsite.identity.queries import projects
from compute.actions import cells as actions
from compute.policies import cells as policies
from compute.queries import cells, hosts
from compute.store import eligibility

MOST_PROJECTS = 50

plain_page("cells", policies.LIST)


@panel("cells", policies.LIST, every=2)
def table(visit: Visit) -> Context:
    reports = cells.reports(visit.caller)
    outages = [
        (report, cells.projects_in(visit.caller, report.name)[:MOST_PROJECTS])
        for report in reports
        if report.health == "down"
    ]
    return {
        "cells": [(report, registry.find(report.name).expanded_to) for report in reports],
        "outages": outages,
        "projects": projects.names(each.id for _, affected in outages for each in affected),
        "release": RELEASE,
        "cell0": CELL0,
    }


@dialog("disable-cell", policies.CHANGE, "Disable")
class Disable(Dialog):
    about = "It will take no new servers. Those that it has go on running, and can be managed as before."

    def prepare(self) -> None:
        self.title = f"Disable {registry.find(self.id).name}?"
        if set(hosts.cells_with_hosts()) - eligibility.closed_cells().keys() == {self.id}:
            self.warning = "It is the last cell that takes servers, so nobody will be able to launch."

    def perform(self) -> str:
        actions.set_disabled(self.caller, self.id, True)
        return f"{self.id} takes no new servers."


@dialog("enable-cell", policies.CHANGE, "Enable", instant=True)
class Enable(Dialog):
    def perform(self) -> str:
        actions.set_disabled(self.caller, self.id, False)
        return f"Enabled {self.id}."
