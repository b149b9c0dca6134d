from collections import defaultdict

from cloudsite.console.dialogs import Dialog, EditDialog, dialog, password, switch, text
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.identity import policies
from cloudsite.identity.actions import users as actions
from cloudsite.identity.queries import grants, users
from cloudsite.identity.queries.paging import Listing

plain_page("users", policies.LIST_USERS)


@panel("users", policies.LIST_USERS, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(users.search(visit.caller, Listing(name_contains=visit.get("q"))))
    held = defaultdict(list)
    for each in grants.assignments(visit.caller):
        held[each.user.id].append(each)
    return {"page": shown, "rows": [(user, held[user.id]) for user in shown]}


@dialog("create-user", policies.CREATE_USER, "Create user")
class Create(Dialog):
    about = "They can log in once a project has them as a member."
    name = text("Name")
    password = password("Password")

    def perform(self) -> str:
        return f"Created {actions.create(self.caller, **self.cleaned_data).name}. Add them to a project next."


@dialog("edit-user", policies.UPDATE_USER, "Edit")
class Edit(EditDialog):
    find = users.get
    name = text("Name")
    password = password("New password", "Setting it logs them out everywhere.", required=False)
    enabled = switch("Enabled")

    def clean_enabled(self) -> object:
        if self.id == self.caller.user_id and not self.cleaned_data["enabled"]:
            self.add_error("enabled", "You would lock yourself out. Ask another admin.")
        return self.cleaned_data.get("enabled")

    def perform(self) -> str:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        return f"Saved {actions.update(self.caller, self.id, **changes).name}."


@dialog("delete-user", policies.DELETE_USER, "Delete", danger=True)
class Delete(Dialog):
    find = users.get
    title = "Delete user {}?"
    about = (
        "Their roles, logins and application credentials go with them. Their servers stay with the project."
    )

    def prepare(self) -> None:
        if self.id == self.caller.user_id:
            self.blocked = "You would lock yourself out. Ask another admin."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
