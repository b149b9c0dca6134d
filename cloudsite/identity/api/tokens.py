from cloudsite.core.errors import InvalidField, NotFound, Unauthorized
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.identity import policies
from cloudsite.identity.actions import logins, tokens
from cloudsite.identity.actions.logins import Named, Proof
from cloudsite.identity.api.catalog import present_catalog
from cloudsite.identity.api.schemas import SECRET
from cloudsite.identity.api.service import DOMAIN, IdentityView, Json, address, collection, timestamp
from cloudsite.identity.queries import grants
from cloudsite.identity.queries.tokens import LiveToken, validate

SUBJECT = "X-Subject-Token"
ENFORCES_RULES = "OpenStack-Identity-Access-Rules"
"""Sent by a service that validates tokens here, to say that it will enforce their access rules."""

_TEXT = {"type": ["string", "null"], "maxLength": 255}
_ID_OR_NAME = {"id": _TEXT, "name": _TEXT}
_IN_A_DOMAIN = {**_ID_OR_NAME, "domain": object_of(_ID_OR_NAME, others=True)}
_METHODS = {
    "password": wrapped("user", object_of({**_IN_A_DOMAIN, "password": SECRET}, "password", others=True)),
    "token": wrapped("id", SECRET),
    "application_credential": object_of(
        {**_ID_OR_NAME, "secret": SECRET, "user": object_of(_IN_A_DOMAIN, others=True)}, "secret"
    ),
}
_IDENTITY = object_of(
    {"methods": {"type": "array", "items": {"type": "string"}, "minItems": 1}, **_METHODS},
    "methods",
    others=True,
)
_SCOPES = {"project": object_of(_IN_A_DOMAIN), "system": wrapped("all", {"enum": [True]})}
_SCOPE = {**object_of(_SCOPES, others=True), "type": ["object", "string", "null"], "maxProperties": 1}
LOG_IN = Schema(wrapped("auth", object_of({"identity": _IDENTITY, "scope": _SCOPE}, "identity")))


class Tokens(IdentityView):
    """Log in; show or revoke the token in the X-Subject-Token header."""

    @classmethod
    def link_query(cls, project_id: str | None) -> str | None:
        return None

    @endpoint(body=LOG_IN, public=True)
    def post(self, request: ApiRequest) -> Response:
        auth = request.json(LOG_IN)["auth"]
        scope = _scope(auth.get("scope"))
        return _present(request, tokens.issue(_prove(auth["identity"], address(request)), scope), status=201)

    @endpoint(policy=policies.VALIDATE_TOKEN, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        token = validate(request.caller, request.headers.get(SUBJECT, ""))
        if (
            token.record.access_rules
            and token.secret != request.auth
            and not request.headers.get(ENFORCES_RULES)
        ):
            raise NotFound(f"The token has access rules. If you enforce them, send {ENFORCES_RULES}: 1.")
        return _present(request, token)

    @endpoint(policy=policies.REVOKE_TOKEN, deferred=True)
    def delete(self, request: ApiRequest) -> None:
        tokens.revoke(request.caller, request.headers.get(SUBJECT, ""))


class SystemScope(IdentityView):
    """Whether you can log in with system scope."""

    @endpoint(policy=policies.GET_AUTH_SYSTEM)
    def get(self, request: ApiRequest) -> Response:
        return collection(request, "system", [{"all": True}] if grants.on_the_system(request.caller) else [])


class DomainScopes(IdentityView):
    """Always empty: roles are held on projects or on the system."""

    @endpoint(policy=policies.GET_AUTH_DOMAINS)
    def get(self, request: ApiRequest) -> Response:
        return collection(request, "domains", [])


def _prove(identity: Json, client: str) -> Proof:
    method, *others = set(identity["methods"])
    if others or method not in _METHODS:
        raise Unauthorized(f"Log in by exactly one of these methods: {', '.join(_METHODS)}.")
    field = f"auth.identity.{method}"
    if (given := identity.get(method)) is None:
        raise InvalidField(field, "It is required, since `methods` names it.")
    if method == "token":
        return logins.by_token(given["id"])
    if method == "password":
        user = given["user"]
        return logins.by_password(_named(user, f"{field}.user"), user["password"], address=client)
    if given.get("id"):
        return logins.by_credential(Named(id=given["id"]), given["secret"], address=client)
    owner = _named(given.get("user", {}), f"{field}.user")
    return logins.by_credential(
        Named(name=given.get("name") or ""), given["secret"], owner=owner, address=client
    )


def _scope(asked: Json | str | None) -> Named | tokens.Scope:
    if not asked:
        return tokens.Scope.DEFAULT
    if asked == "unscoped" or (isinstance(asked, dict) and "unscoped" in asked):
        return tokens.Scope.UNSCOPED
    if isinstance(asked, str):
        raise InvalidField("auth.scope", "It must be an object, or 'unscoped'.")
    if "project" in asked:
        return _named(asked["project"], "auth.scope.project")
    if "system" in asked:
        return tokens.Scope.SYSTEM
    raise Unauthorized("A token can be scoped only to a project or to the system.")


def _named(given: Json, field: str) -> Named:
    if given.get("id"):
        return Named(id=given["id"])
    if not given.get("name"):
        raise InvalidField(field, "It needs an id or a name.")
    domain = given.get("domain", {})
    return Named(name=given["name"], domain=domain.get("id") or domain.get("name") or DOMAIN["id"])


def _present(request: ApiRequest, token: LiveToken, status: int = 200) -> Response:
    record = token.record
    body: Json = {
        "methods": record.methods,
        "user": {
            "id": record.user.id,
            "name": record.user.name,
            "domain": DOMAIN,
            "password_expires_at": None,
        },
        "audit_ids": list(dict.fromkeys([record.audit_id, record.chain_id])),
        "issued_at": timestamp(record.issued_at),
        "expires_at": timestamp(record.expires_at),
    }
    if project := record.project:
        body |= {"project": {"id": project.id, "name": project.name, "domain": DOMAIN}, "is_domain": False}
    if record.system_scope:
        body["system"] = {"all": True}
    if credential := record.credential:
        body["application_credential"] = {
            "id": credential.id,
            "name": credential.name,
            "restricted": record.restricted,
            **({"access_rules": record.access_rules} if record.access_rules else {}),
        }
    if token.roles:
        body["roles"] = [{"id": role.id, "name": role.name} for role in token.roles]
        if "nocatalog" not in request.query:
            body["catalog"] = present_catalog(request)
    return Response({"token": body}, status=status, headers={SUBJECT: token.secret})
