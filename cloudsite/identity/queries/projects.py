from collections.abc import Iterable

from django.db.models import QuerySet

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Grant, Project
from cloudsite.identity.queries import users
from cloudsite.identity.queries.paging import EVERYTHING, Listing
from cloudsite.identity.store.rows import one


def get(caller: Caller, project_id: str) -> Project:
    return one(
        Project.objects.all(), project_id, visible=caller.may(policies.GET_PROJECT, project_id=project_id)
    )


def search(caller: Caller, listing: Listing = EVERYTHING, *, enabled: bool | None = None) -> list[Project]:
    """Whoever may show their own project may also find it by name, which is how clients look one up."""
    rows = _that_are(enabled)
    if caller.project_id and listing.name == caller.project_name and caller.may(policies.GET_PROJECT):
        return listing.of(rows.filter(pk=caller.project_id))
    caller.require(policies.LIST_PROJECTS)
    return listing.of(rows)


def of_user(
    caller: Caller, user_id: str, listing: Listing = EVERYTHING, *, enabled: bool | None = None
) -> list[Project]:
    """Those on which the user has a role."""
    users.get(caller, user_id)
    caller.require(policies.LIST_USER_PROJECTS, user_id=user_id)
    return listing.of(_granted_to(user_id, enabled))


def open_to(caller: Caller) -> list[Project]:
    """Those to which the caller can log in."""
    caller.require(policies.GET_AUTH_PROJECTS)
    return EVERYTHING.of(_granted_to(caller.user_id, enabled=True))


def tags(caller: Caller, project_id: str) -> list[str]:
    project = get(caller, project_id)
    caller.require(policies.LIST_TAGS, project_id=project_id)
    return list(project.tags)


def check_tag(caller: Caller, project_id: str, tag: str) -> None:
    project = get(caller, project_id)
    caller.require(policies.GET_TAG, project_id=project_id)
    require_tag(project, tag)


def require_tag(project: Project, tag: str) -> None:
    if tag not in project.tags:
        raise NotFound(f"Could not find project tag: {tag[:255]}.")


def names(project_ids: Iterable[str]) -> dict[str, str]:
    """For ids that the caller has been shown already. A deleted project is left out."""
    return dict(Project.objects.filter(pk__in=set(project_ids)).values_list("id", "name"))


def _granted_to(user_id: str, enabled: bool | None) -> QuerySet[Project]:
    return _that_are(enabled).filter(pk__in=Grant.objects.filter(user=user_id).values("project"))


def _that_are(enabled: bool | None) -> QuerySet[Project]:
    return Project.objects.all() if enabled is None else Project.objects.filter(enabled=enabled)
