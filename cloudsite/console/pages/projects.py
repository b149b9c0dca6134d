"""Projects, their quotas and their members."""

from contextlib import suppress

import yaml
from django.http import HttpResponse

from cloudsite.console.dialogs import Dialog, Done, EditDialog, choice, dialog, number, switch, text
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import counted
from cloudsite.core.configuration import PUBLIC_URL
from cloudsite.core.errors import Forbidden, NotFound
from cloudsite.identity import policies
from cloudsite.identity.actions import grants as grant_actions
from cloudsite.identity.actions import projects as actions
from cloudsite.identity.catalog import REGION
from cloudsite.identity.queries import grants, projects, roles, users
from cloudsite.identity.queries.paging import Listing
from compute.actions import quotas as quota_actions
from compute.policies import quotas as quota_policies
from compute.queries import quotas

QUOTAS = {"instances": "Servers", "cores": "vCPU", "ram": "Memory"}


@page("projects", "projects", policies.GET_PROJECT)
def every_project(visit: Visit) -> Context | HttpResponse:
    if visit.caller.may(policies.LIST_PROJECTS):
        return {}
    return HttpResponse(status=302, headers={"Location": f"/projects/{visit.caller.project}"})


@panel("projects", policies.LIST_PROJECTS, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(projects.search(visit.caller, Listing(name_contains=visit.get("q"))))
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


@panel("quota", quota_policies.DETAIL, every=5)
def quota(visit: Visit) -> Context:
    standings = quotas.details(visit.caller, visit.id)
    return {"quotas": [(name, label, standings[name]) for name, label in QUOTAS.items()]}


@panel("members", policies.LIST_ASSIGNMENTS, every=10)
def members(visit: Visit) -> Context:
    found = grants.assignments(visit.caller, project_id=visit.id)
    return {"page": visit.paginate(sorted(found, key=lambda each: each.user.name))}


@page("projects/<id>/clouds.yaml", "", policies.GET_PROJECT)
def clouds_yaml(visit: Visit) -> HttpResponse:
    """It has no password, which Cloudsite does not know. The client asks for it."""
    project = projects.get(visit.caller, visit.id)
    root = PUBLIC_URL.value.rstrip("/") or visit.request.build_absolute_uri("/").rstrip("/")
    auth = {
        "auth_url": f"{root}/identity/v3",
        "username": visit.caller.user_name,
        "user_domain_id": "default",
        "project_id": project.id,
    }
    document = {"clouds": {"cloudsite": {"auth_type": "password", "auth": auth, "region_name": REGION}}}
    hint = "# Add `password:` under `auth:`, or let the client ask for it.\n"
    headers = {"Content-Disposition": 'attachment; filename="clouds.yaml"'}
    return HttpResponse(hint + yaml.safe_dump(document), "application/yaml", headers=headers)


@dialog("create-project", policies.CREATE_PROJECT, "Create project")
class Create(Dialog):
    name = text("Name", longest=64)
    description = text("Description", required=False)

    def perform(self) -> Done:
        project = actions.create(self.caller, **self.cleaned_data)
        return Done(f"Created {project.name}. Add its members next.", f"/projects/{project.id}")


@dialog("edit-project", policies.UPDATE_PROJECT, "Edit")
class Edit(EditDialog):
    find = projects.get
    name = text("Name", longest=64)
    description = text("Description", required=False)
    enabled = switch("Enabled", "Disabling it logs its members out. Its servers run on.")

    def perform(self) -> str:
        return f"Saved {actions.update(self.caller, self.id, **self.cleaned_data).name}."


@dialog("delete-project", policies.DELETE_PROJECT, "Delete", danger=True)
class Delete(Dialog):
    find = projects.get
    title = "Delete project {}?"
    about = (
        "Its roles, logins and application credentials go with it. "
        "Its images, networks, routers and floating IPs are left."
    )

    def prepare(self) -> None:
        if self.id == self.caller.project_id:
            self.blocked = "You are logged in to it. Choose another project at the top of the page first."
        elif count := quotas.details(self.caller, self.id)["instances"].in_use:
            self.blocked = (
                f"It still has {counted(count, 'server')}, which would have no owner. Delete those first."
            )

    def perform(self) -> Done:
        actions.delete(self.caller, self.id)
        return Done(f"Deleted {self.called}.", "/projects")


@dialog("edit-quota", quota_policies.UPDATE, "Edit quota")
class EditQuota(Dialog):
    find = projects.get
    title = "The quota of {}"
    about = "-1 means no limit."
    submit = "Save"
    instances = number("Servers", least=-1)
    cores = number("vCPU", least=-1)
    ram = number("Memory in MiB", least=-1)

    def prepare(self) -> None:
        self.initial = quotas.limits(self.caller, self.id)

    def perform(self) -> str:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        quota_actions.update(self.caller, self.id, changes)
        return f"Saved the quota of {self.called}."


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

    def perform(self) -> str:
        grant_actions.revoke(self.caller, self.grant.user.id, self.project.id, self.grant.role.id)
        return f"{self.grant.user.name} no longer has the role {self.grant.role.name}."
