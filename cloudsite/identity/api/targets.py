"""Finds the user or project that a path names, for `@endpoint(target=...)`."""

from cloudsite.core.http import ApiRequest
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.policy.checks import Target
from cloudsite.identity.queries import credentials, projects, users


def named_project(request: ApiRequest, path: PathParameters) -> Target:
    return {"project_id": projects.get(request.caller, path["project_id"]).id}


def named_user(request: ApiRequest, path: PathParameters) -> Target:
    return {"user_id": users.get(request.caller, path["user_id"]).id}


def credential_owner(request: ApiRequest, path: PathParameters) -> Target:
    return {"user_id": credentials.get(request.caller, path["user_id"], path["credential_id"]).user_id}
