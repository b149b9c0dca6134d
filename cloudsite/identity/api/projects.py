"""Projects, their tags, and the lists of those that a user can reach."""

from urllib.parse import quote

from cloudsite.core.db.filters import TAG_PARAMETERS, TagFilter
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, owner_of
from cloudsite.core.http.schemas import BOOLEAN, wrapped
from cloudsite.identity import policies
from cloudsite.identity.actions import projects as actions
from cloudsite.identity.api.schemas import DESCRIPTION, IN_THE_DOMAIN, NAME, NO_OPTIONS, body_of, changes
from cloudsite.identity.api.service import IdentityView, Json, collection, links, listing, page, url
from cloudsite.identity.models import DOMAIN_ID, Project
from cloudsite.identity.queries import projects

_TAG = {**NAME, "pattern": "^[^,/]*$"}
_TAGS = {"type": "array", "items": _TAG, "maxItems": actions.MOST_TAGS, "uniqueItems": True}
_COLUMNS = {
    "name": {**NAME, "maxLength": 64},
    "description": DESCRIPTION,
    "enabled": BOOLEAN,
    "tags": _TAGS,
}
_FIXED = {
    "domain_id": IN_THE_DOMAIN,
    "parent_id": IN_THE_DOMAIN,
    "is_domain": {"type": ["boolean", "null"]},
    "options": NO_OPTIONS,
}
CREATE = body_of("project", _COLUMNS | _FIXED, "name", others=True)
UPDATE = body_of("project", _COLUMNS | _FIXED, others=True)
REPLACE_TAGS = Schema(wrapped("tags", _TAGS))
_TAG_IN_PATH = Schema(wrapped("tag", _TAG))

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
    return changes(sent, "project", _COLUMNS, _FIXED)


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


class Tags(IdentityView):
    """A project's tags."""

    @endpoint(policy=policies.LIST_TAGS, target=named_project)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        return Response({"tags": projects.tags(request.caller, project_id)})

    @endpoint(policy=policies.UPDATE_TAGS, deferred=True, body=REPLACE_TAGS)
    def put(self, request: ApiRequest, project_id: str) -> Response:
        tags = request.json(REPLACE_TAGS)["tags"]
        actions.replace_tags(request.caller, project_id, tags)
        return Response({"tags": tags})

    @endpoint(policy=policies.DELETE_TAGS, target=named_project)
    def delete(self, request: ApiRequest, project_id: str) -> None:
        actions.clear_tags(request.caller, project_id)


class OneTag(IdentityView):
    """One tag of a project."""

    @endpoint(policy=policies.GET_TAG, target=named_project)
    def get(self, request: ApiRequest, project_id: str, tag: str) -> None:
        projects.check_tag(request.caller, project_id, tag)

    @endpoint(policy=policies.CREATE_TAG, deferred=True)
    def put(self, request: ApiRequest, project_id: str, tag: str) -> Response:
        _TAG_IN_PATH.check({"tag": tag})
        actions.add_tag(request.caller, project_id, tag)
        return Response(
            status=201, headers={"Location": url(request, f"projects/{project_id}/tags/{quote(tag)}")}
        )

    @endpoint(policy=policies.DELETE_TAG, target=named_project)
    def delete(self, request: ApiRequest, project_id: str, tag: str) -> None:
        actions.remove_tag(request.caller, project_id, tag)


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
