"""Projects and their members."""

from contextlib import suppress

from django.http import HttpResponse

from cloudsite.console import clouds
from cloudsite.console.dialogs import Dialog, Done, EditDialog, Item, choice, dialog, switch, text
from cloudsite.console.pages.quotas import standings
from cloudsite.console.queries import access, matching
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import QUOTAS, counted
from cloudsite.core.errors import Forbidden, NotFound
from cloudsite.identity import policies
from cloudsite.identity.actions import grants as grant_actions
from cloudsite.identity.actions import projects as actions
from cloudsite.identity.queries import grants, projects, roles, users
from cloudsite.identity.queries.paging import Listing
from compute.queries import quotas


@page("projects", "projects", policies.GET_PROJECT)
def every_project(visit: Visit) -> Context | HttpResponse:
    if visit.caller.may(policies.LIST_PROJECTS):
        return {}
    return HttpResponse(status=302, headers={"Location": f"/projects/{visit.caller.project}"})


@panel("projects", policies.LIST_PROJECTS, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(
        [each for each in projects.search(visit.caller) if matching.fits(visit.get("q"), each.name, each.id)]
    )
    held = {}
    with suppress(Forbidden):
        held = quotas.held_by(visit.caller, [project.id for project in shown])
    return {"page": shown, "rows": [(project, held.get(project.id)) for project in shown]}


@page("projects/<id>", "project", policies.GET_PROJECT)
def one_project(visit: Visit) -> Context:
    return {"title": projects.get(visit.caller, visit.id).name}


@panel("project", policies.GET_PROJECT, every=10)
def details(visit: Visit) -> Context:
    return {"project": projects.get(visit.caller, visit.id)}


@panel("members", policies.LIST_ASSIGNMENTS, every=10)
def members(visit: Visit) -> Context:
    found = grants.assignments(visit.caller, project_id=visit.id, through_groups=True)
    return {"page": visit.paginate(sorted(found, key=lambda each: each.user.name))}


@page("projects/<id>/clouds.yaml", "", policies.GET_PROJECT)
def clouds_yaml(visit: Visit) -> HttpResponse:
    """It has no password, which Cloudsite does not know. The client asks for it."""
    project = projects.get(visit.caller, visit.id)
    document = clouds.for_user(visit.request, visit.caller.user_name, project.id)
    return HttpResponse(
        document, "application/yaml", headers={"Content-Disposition": f'attachment; filename="{clouds.FILE}"'}
    )


@dialog("create-project", policies.CREATE_PROJECT, "Create project")
class Create(Dialog):
    name = text("Name", longest=64)
    description = text("Description", required=False, longest=4096)

    def perform(self) -> Done:
        project = actions.create(self.caller, **self.cleaned_data)
        return Done(f"Created {project.name}. Add its members next.", f"/projects/{project.id}")


@dialog("edit-project", policies.UPDATE_PROJECT, "Edit")
class Edit(EditDialog):
    find = projects.get
    name = text("Name", longest=64)
    description = text("Description", required=False, longest=4096)
    enabled = switch("Enabled", "Disabling it logs its members out. Its servers run on.")

    def clean_enabled(self) -> object:
        is_disabled = self.subject.enabled and not self.cleaned_data["enabled"]
        if is_disabled and access.leaves_no_admin(self.caller, access.in_project(self.id)):
            self.add_error("enabled", access.NO_ADMIN_LEFT)
        return not is_disabled and self.cleaned_data["enabled"]

    def caution(self) -> str:
        if self.changes.get("enabled") is not False:
            return ""
        you = (
            " You are logged in to it, so you are logged out too."
            if self.id == self.caller.project_id
            else ""
        )
        return f"Every member of {self.called} is locked out of it, and so is every program.{you}"

    def perform(self) -> str:
        return f"Saved {actions.update(self.caller, self.id, **self.changes).name}."


@dialog("delete-project", policies.DELETE_PROJECT, "Delete", danger=True)
class Delete(Dialog):
    find = projects.get
    title = "Delete project {}?"
    warning = "Its members are locked out of it, and their application credentials for it deleted."

    def prepare(self) -> None:
        held = {name: each.in_use for name, each in standings(self.caller, self.id).items()}
        left = ("volumes", "snapshots", "floatingip", "network", "router")
        self.items = [
            Item(QUOTAS[name], f"{held[name]:,} left with no owner", True) for name in left if held.get(name)
        ]
        self.about = "What it owns is not deleted: images, volumes, networks, routers and floating IPs."
        if self.id == self.caller.project_id:
            self.blocked = "You are logged in to it. Choose another project at the top of the page first."
        elif count := held["instances"]:
            self.blocked = (
                f"It still has {counted(count, 'server')}, which would have no owner. Delete those first."
            )
        elif access.leaves_no_admin(self.caller, access.in_project(self.id)):
            self.blocked = access.NO_ADMIN_LEFT

    def perform(self) -> Done:
        actions.delete(self.caller, self.id)
        return Done(f"Deleted {self.called}.", "/projects")


@dialog("grant-role", policies.CREATE_GRANT, "Add member")
class Grant(Dialog):
    find = projects.get
    title = "Add a member to {}"
    user = text("User name")
    role = choice("Role", "An admin of any project administers the whole cloud.")

    def prepare(self) -> None:
        every = roles.search(self.caller)
        self.offer("role", ((role.id, role.name) for role in every))
        self.initial = {"role": next((role.id for role in every if role.name == "member"), None)}

    def clean_user(self) -> object:
        for user in users.search(self.caller, Listing(name=self.cleaned_data["user"])):
            return user
        self.add_error("user", "No user has that name. Create one under Users first.")
        return None

    def perform(self) -> str:
        user = self.cleaned_data["user"]
        grant_actions.grant(self.caller, user.id, self.id, self.cleaned_data["role"])
        return f"Added {user.name} to {self.called}."


@dialog("revoke-role", policies.REVOKE_GRANT, "Remove", danger=True)
class Revoke(Dialog):
    """Its id is the project's, the user's and the role's, with slashes between."""

    def prepare(self) -> None:
        project_id, user_id, role_id = [*self.id.split("/"), "", ""][:3]
        found = grants.assignments(self.caller, project_id=project_id, user_id=user_id, role_id=role_id)
        if not found or found[0].project is None:
            raise NotFound("That role has been taken away already.")
        self.grant = grant = found[0]
        self.project = found[0].project
        self.title = f"Take the role {grant.role.name} from {grant.user.name}?"
        self.about = (
            f"In project {self.project.name}. Their application credentials that lend it are deleted."
        )
        held = grants.assignments(self.caller, project_id=project_id, user_id=user_id, through_groups=True)
        others = [each for each in held if each != grant]
        if keeping := next((each for each in others if grant.role.name.lower() in each.role.confers), None):
            why = f"their group {keeping.group.name} has" if keeping.group else f"{keeping.role.name} implies"
            self.about = f"In project {self.project.name}. They lose nothing, since {why} it."
        elif user_id == self.caller.user_id:
            lost = "You lose what it allows" if others else f"You are locked out of {self.project.name}"
            self.warning = f"This is your own role. {lost} at once, and may not be able to give it back."
        elif not others:
            self.warning = f"It is their last role there, so they are locked out of {self.project.name}."
        if access.leaves_no_admin(self.caller, access.from_grant(grant)):
            self.blocked = access.NO_ADMIN_LEFT

    def perform(self) -> str:
        grant_actions.revoke(self.caller, self.grant.user.id, self.project.id, self.grant.role.id)
        return f"Took the role {self.grant.role.name} from {self.grant.user.name}."
