"""Application credentials: secrets with which a program logs in as a user, on one project."""

from cloudsite.core import values
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.http.schemas import object_of
from cloudsite.core.policy.checks import Target
from cloudsite.identity import policies
from cloudsite.identity.actions import credentials as actions
from cloudsite.identity.api.schemas import DESCRIPTION, ID, NAME, SECRET, body_of
from cloudsite.identity.api.service import (
    IdentityView,
    Json,
    collection,
    links,
    listing,
    matching,
    page,
    timestamp,
)
from cloudsite.identity.api.users import named_user
from cloudsite.identity.models import AccessRule, ApplicationCredential
from cloudsite.identity.queries import credentials

_KEY = "application_credential"
_BAD_TIME = "It must be a time such as 2030-01-31T12:00:00Z."
_ROLE = {**object_of({"id": ID, "name": NAME}), "minProperties": 1}
_RULE = object_of(
    {
        "id": ID,
        "service": {**ID, "pattern": "^[a-zA-Z0-9-]+$"},
        "method": {"enum": ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]},
        "path": {"type": "string", "maxLength": 225, "pattern": "^/"},
    }
)
CREATE = body_of(
    _KEY,
    {
        "name": NAME,
        "description": DESCRIPTION,
        "secret": {**SECRET, "type": ["string", "null"]},
        "expires_at": {"type": ["string", "null"], "maxLength": 64},
        "roles": {"type": ["array", "null"], "items": _ROLE, "maxItems": 100},
        "unrestricted": {"type": ["boolean", "null"]},
        "access_rules": {"type": ["array", "null"], "items": _RULE, "maxItems": 100},
    },
    "name",
)


def present(request: ApiRequest, credential: ApplicationCredential) -> Json:
    return {
        "id": credential.id,
        "name": credential.name,
        "description": credential.description,
        "user_id": credential.user_id,
        "project_id": credential.project_id,
        "system": None,
        "roles": [{"id": role.id, "name": role.name, "domain_id": None} for role in credential.roles.all()],
        "unrestricted": credential.unrestricted,
        **({"access_rules": credential.access_rules} if credential.access_rules else {}),
        # Keystone leaves the zone off this one time, and Go clients parse it so.
        "expires_at": credential.expires_at and timestamp(credential.expires_at).removesuffix("Z"),
        "links": links(request, f"users/{credential.user_id}/{_KEY}s/{credential.id}"),
    }


def _credential_owner(request: ApiRequest, path: PathParameters) -> Target:
    return {"user_id": credentials.get(request.caller, path["user_id"], path["credential_id"]).user_id}


class Credentials(IdentityView):
    """A user's application credentials. A secret is shown only when it is created."""

    @endpoint(policy=policies.LIST_CREDENTIALS, deferred=True)
    def get(self, request: ApiRequest, user_id: str) -> Response:
        found = credentials.search(request.caller, user_id, listing(request))
        return page(request, f"{_KEY}s", found, [present(request, credential) for credential in found])

    @endpoint(policy=policies.CREATE_CREDENTIAL, deferred=True, body=CREATE)
    def post(self, request: ApiRequest, user_id: str) -> Response:
        sent = request.json(CREATE)[_KEY]
        expiry = sent.get("expires_at")
        credential, secret = actions.create(
            request.caller,
            user_id,
            sent["name"],
            description=sent.get("description"),
            secret=sent.get("secret"),
            role_names_or_ids=[role.get("id") or role["name"] for role in sent.get("roles") or ()],
            expires_at=values.time(f"{_KEY}.expires_at", expiry, _BAD_TIME) if expiry else None,
            unrestricted=bool(sent.get("unrestricted")),
            access_rules=sent.get("access_rules") or (),
        )
        return Response({_KEY: {**present(request, credential), "secret": secret}}, status=201)


class OneCredential(IdentityView):
    """An application credential. Deleting it revokes its tokens."""

    @endpoint(policy=policies.GET_CREDENTIAL, target=named_user)
    def get(self, request: ApiRequest, user_id: str, credential_id: str) -> Response:
        return Response({_KEY: present(request, credentials.get(request.caller, user_id, credential_id))})

    @endpoint(policy=policies.DELETE_CREDENTIAL, target=_credential_owner)
    def delete(self, request: ApiRequest, user_id: str, credential_id: str) -> None:
        actions.delete(request.caller, user_id, credential_id)


def _present_rule(request: ApiRequest, rule: AccessRule) -> Json:
    return {**rule.as_json(), "links": links(request, f"users/{rule.user_id}/access_rules/{rule.id}")}


def _rule_owner(request: ApiRequest, path: PathParameters) -> Target:
    return {"user_id": credentials.access_rule(request.caller, path["user_id"], path["rule_id"]).user_id}


class AccessRules(IdentityView):
    """A user's access rules. They are created with an application credential."""

    @endpoint(policy=policies.LIST_ACCESS_RULES, target=named_user)
    def get(self, request: ApiRequest, user_id: str) -> Response:
        shown = [_present_rule(request, rule) for rule in credentials.access_rules(request.caller, user_id)]
        return collection(request, "access_rules", matching(request, shown, "service", "method", "path"))


class OneAccessRule(IdentityView):
    """An access rule. It can be deleted when no credential uses it."""

    @endpoint(policy=policies.GET_ACCESS_RULE, target=named_user)
    def get(self, request: ApiRequest, user_id: str, rule_id: str) -> Response:
        rule = credentials.access_rule(request.caller, user_id, rule_id)
        return Response({"access_rule": _present_rule(request, rule)})

    @endpoint(policy=policies.DELETE_ACCESS_RULE, target=_rule_owner)
    def delete(self, request: ApiRequest, user_id: str, rule_id: str) -> None:
        actions.delete_access_rule(request.caller, user_id, rule_id)
