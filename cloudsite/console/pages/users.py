from collections import defaultdict
from secrets import token_urlsafe

from cloudsite.console import clouds
from cloudsite.console.dialogs import Dialog, Done, EditDialog, choice, dialog, password, switch, text
from cloudsite.console.queries import matching
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField
from cloudsite.identity import policies
from cloudsite.identity.actions import grants as grant_actions
from cloudsite.identity.actions import users as actions
from cloudsite.identity.queries import grants, projects, roles, users

plain_page("users", policies.LIST_USERS)


@panel("users", policies.LIST_USERS, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(
        [each for each in users.search(visit.caller) if matching.fits(visit.get("q"), each.name, each.id)]
    )
    held = defaultdict(list)
    for each in grants.assignments(visit.caller, through_groups=True):
        held[each.user.id].append(each)
    return {"page": shown, "rows": [(user, held[user.id]) for user in shown]}


@dialog("create-user", policies.CREATE_USER, "Create user")
class Create(Dialog):
    name = text("Name")
    password = password("Password", "Leave it empty to have one made.", required=False)
    project = choice(
        "Project", "They can log in only to a project in which they have a role.", required=False
    )
    role = choice("Role", "An admin of any project administers the whole cloud.", required=False)

    def prepare(self) -> None:
        self.offer_named("project", projects.search(self.caller, enabled=True), none="None yet")
        every = roles.search(self.caller)
        self.offer_named("role", every)
        self.member = next((role.id for role in every if role.name == "member"), "")
        self.initial = {"project": "", "role": self.member}

    def perform(self) -> str | Done:
        name, project, typed = (self.cleaned_data[each] for each in ("name", "project", "password"))
        if not (project or typed):
            raise InvalidField(
                "password", "Give one, or choose a project so that one can be made and handed over."
            )
        secret = typed or token_urlsafe(max(actions.MIN_PASSWORD_LENGTH.value, 16))
        with transaction(CONTROL):  # A role that is refused leaves no user behind.
            user = actions.create(self.caller, name, password=secret, default_project_id=project or None)
            if not project:
                return f"Created {user.name}. Add them to a project next."
            grant_actions.grant(self.caller, user.id, project, self.cleaned_data["role"] or self.member)
        self.secret, self.secret_file = (
            clouds.for_user(self.visit.request, user.name, project, secret),
            clouds.FILE,
        )
        return Done(
            f"Created {user.name}. Give them this {clouds.FILE} now: it holds their password, "
            f"which is not shown again. {clouds.USE}",
            stay=True,
        )


@dialog("show-clouds", policies.LIST_ASSIGNMENTS, "clouds.yaml")
class ShowClouds(Dialog):
    find = users.get
    title = "A clouds.yaml for {}"
    about = "It holds no password, since Cloudsite knows none. The client asks for it."
    submit = "Show it"
    project = choice("Project")

    def prepare(self) -> None:
        theirs = projects.of_user(self.caller, self.id, enabled=True)
        self.offer_named(
            "project", theirs, if_none="They have no role in any project. Add them to one first."
        )

    def perform(self) -> Done:
        self.secret = clouds.for_user(self.visit.request, self.called, self.cleaned_data["project"])
        self.secret_file = clouds.FILE
        return Done(clouds.USE, stay=True)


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

    def caution(self) -> str:
        if self.changes.get("enabled") is False:
            return f"{self.called} is locked out at once, and so are their application credentials."
        if "password" in self.changes and self.id == self.caller.user_id:
            return (
                "This is your own password. You are logged out everywhere, and log in again with the new one."
            )
        if "name" in self.changes:
            return (
                f"They log in as {self.changes['name']} from now on, "
                "so each clouds.yaml of theirs must be changed."
            )
        return ""

    def perform(self) -> str:
        return f"Saved {actions.update(self.caller, self.id, **self.changes).name}."


@dialog("delete-user", policies.DELETE_USER, "Delete", danger=True)
class Delete(Dialog):
    find = users.get
    title = "Delete user {}?"
    about = "Their servers stay with the project."
    warning = "They are locked out at once. Their roles and application credentials go with them."

    def prepare(self) -> None:
        if self.id == self.caller.user_id:
            self.blocked = "You would lock yourself out. Ask another admin."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
