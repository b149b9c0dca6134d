"""Projects, and the lists of those that a user can reach."""

from cloudsite.core.db.filters import TAG_PARAMETERS, TagFilter
from cloudsite.core.http import ApiRequest, Response, endpoint, owner_of
from cloudsite.core.http.schemas import BOOLEAN
from cloudsite.identity import policies
from cloudsite.identity.actions import projects as actions
from cloudsite.identity.api.schemas import DESCRIPTION, IN_THE_DOMAIN, NAME, NO_OPTIONS, body_of, changes
from cloudsite.identity.api.service import IdentityView, Json, collection, links, listing, page
from cloudsite.identity.models import DOMAIN_ID, Project
from cloudsite.identity.queries import projects

_COLUMNS = {
    "name": {**NAME, "maxLength": 64},
    "description": DESCRIPTION,
    "enabled": BOOLEAN,
    "tags": {"type": "array", "items": {**NAME, "pattern": "^[^,/]*$"}, "maxItems": 80, "uniqueItems": True},
}
_FIXED = {
    "domain_id": IN_THE_DOMAIN,
    "parent_id": IN_THE_DOMAIN,
    "is_domain": {"enum": [False, None]},
    "options": NO_OPTIONS,
}
CREATE = body_of("project", _COLUMNS | _FIXED, "name", others=True)
UPDATE = body_of("project", _COLUMNS | _FIXED, others=True)

named_project = owner_of(projects.get, "project_id", lambda project: {"project_id": project.id})


def present(request: ApiRequest, project: Project) -> Json:
    return {
        **project.extra,
        "id": project.id,
        "name": project.name,
        "description": project.description,
        "enabled": project.enabled,
        "domain_id": DOMAIN_ID,
        "parent_id": DOMAIN_ID,
        "is_domain": False,
        "tags": project.tags,
        "options": {},
        "links": links(request, f"projects/{project.id}"),
    }


def _page(request: ApiRequest, found: list[Project]) -> Response:
    asked = map(request.query.get, TAG_PARAMETERS)
    tags = TagFilter(*(frozenset(text.split(",") if text else ()) for text in asked))
    shown = [present(request, project) for project in found if tags.keeps(project)]
    return page(request, "projects", found, shown, "domain_id", "parent_id", "is_domain")


def _changes(sent: Json) -> Json:
    fields = changes(sent, "project", _COLUMNS, _FIXED)
    if "description" in fields:
        fields["description"] = fields["description"] or ""
    return fields


class Projects(IdentityView):
    """Every project."""

    @endpoint(policy=(policies.LIST_PROJECTS, policies.GET_PROJECT), deferred=True)
    def get(self, request: ApiRequest) -> Response:
        found = projects.search(request.caller, listing(request), enabled=request.flag("enabled"))
        return _page(request, found)

    @endpoint(policy=policies.CREATE_PROJECT, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        project = actions.create(request.caller, **_changes(request.json(CREATE)["project"]))
        return Response({"project": present(request, project)}, status=201)


class OneProject(IdentityView):
    """A project. Deleting it leaves what it owns in other services."""

    @endpoint(policy=policies.GET_PROJECT, target=named_project)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        return Response({"project": present(request, projects.get(request.caller, project_id))})

    @endpoint(policy=policies.UPDATE_PROJECT, deferred=True, body=UPDATE)
    def patch(self, request: ApiRequest, project_id: str) -> Response:
        project = actions.update(request.caller, project_id, **_changes(request.json(UPDATE)["project"]))
        return Response({"project": present(request, project)})

    @endpoint(policy=policies.DELETE_PROJECT, target=named_project)
    def delete(self, request: ApiRequest, project_id: str) -> None:
        actions.delete(request.caller, project_id)


class UserProjects(IdentityView):
    """The projects on which a user has a role."""

    @endpoint(policy=policies.LIST_USER_PROJECTS, deferred=True)
    def get(self, request: ApiRequest, user_id: str) -> Response:
        enabled = request.flag("enabled")
        return _page(request, projects.of_user(request.caller, user_id, listing(request), enabled=enabled))


class OwnProjects(IdentityView):
    """The projects to which you can log in."""

    @endpoint(policy=policies.GET_AUTH_PROJECTS)
    def get(self, request: ApiRequest) -> Response:
        return collection(
            request, "projects", [present(request, p) for p in projects.open_to(request.caller)]
        )
