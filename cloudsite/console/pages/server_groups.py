"""Groups that keep servers together, or apart."""

from cloudsite.console.dialogs import Dialog, choice, dialog, text
from cloudsite.console.queries import names
from cloudsite.console.screens import Context, Visit, panel, plain_page
from compute.actions import server_groups as actions
from compute.models import GroupPolicy
from compute.policies import server_groups as policies
from compute.queries import server_groups

MOST, NAMED = 1000, 8
_POLICIES = {
    GroupPolicy.ANTI_AFFINITY: "Always on different hosts",
    GroupPolicy.SOFT_ANTI_AFFINITY: "On different hosts, if there is room",
    GroupPolicy.AFFINITY: "Always on one host",
    GroupPolicy.SOFT_AFFINITY: "On one host, if there is room",
}

plain_page("server-groups", policies.LIST)


@panel("server-groups", policies.LIST, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(
        server_groups.page(visit.caller, all_projects=visit.caller.project_id is None, limit=MOST)
    )
    members = server_groups.members_of(shown)
    rows = [(each, _POLICIES[GroupPolicy(each.policy)], members.get(each.uuid, [])) for each in shown]
    return {
        "page": shown,
        "rows": rows,
        "servers": names.of_servers(visit.caller, (id for *_, ids in rows for id in ids[:NAMED])),
    }


@dialog("create-server-group", policies.CREATE, "Create server group")
class Create(Dialog):
    submit = "Create"
    name = text("Name")
    policy = choice("Its servers are")

    def prepare(self) -> None:
        self.about = (
            f"In project {self.caller.project_name}. A server joins it at its launch, under More options."
        )
        self.offer("policy", _POLICIES.items())

    def perform(self) -> str:
        group = actions.create(
            self.caller, self.cleaned_data["name"], GroupPolicy(self.cleaned_data["policy"])
        )
        return f"Created {group.name}."


@dialog("delete-server-group", policies.DELETE, "Delete", danger=True)
class Delete(Dialog):
    find = server_groups.find
    title = "Delete server group {}?"
    about = "Its servers stay where they are, and can move to any host from then on."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
