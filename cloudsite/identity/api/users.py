from cloudsite.core.http import ApiRequest, Response, endpoint, owner_of
from cloudsite.core.http.schemas import BOOLEAN
from cloudsite.identity import policies
from cloudsite.identity.actions import users as actions
from cloudsite.identity.api.schemas import ID, IN_THE_DOMAIN, NAME, NO_OPTIONS, SECRET, body_of, changes
from cloudsite.identity.api.service import IdentityView, Json, address, links, listing, page
from cloudsite.identity.models import DOMAIN_ID, User
from cloudsite.identity.queries import users

_COLUMNS = {
    "name": NAME,
    "password": {**SECRET, "type": ["string", "null"]},
    "enabled": BOOLEAN,
    "default_project_id": {**ID, "type": ["string", "null"]},
}
_FIXED = {"domain_id": IN_THE_DOMAIN, "options": NO_OPTIONS}
CREATE = body_of("user", _COLUMNS | _FIXED, "name", others=True)
UPDATE = body_of("user", _COLUMNS | _FIXED, others=True)
CHANGE_PASSWORD = body_of(
    "user", {"original_password": SECRET, "password": SECRET}, "original_password", "password"
)

named_user = owner_of(users.get, "user_id", lambda user: {"user_id": user.id})


def present(request: ApiRequest, user: User) -> Json:
    return {
        **user.extra,
        "id": user.id,
        "name": user.name,
        "enabled": user.enabled,
        "domain_id": DOMAIN_ID,
        **({"default_project_id": user.default_project_id} if user.default_project_id else {}),
        "password_expires_at": None,
        "options": {},
        "links": links(request, f"users/{user.id}"),
    }


class Users(IdentityView):
    """Every user."""

    @endpoint(policy=(policies.LIST_USERS, policies.GET_USER), deferred=True)
    def get(self, request: ApiRequest) -> Response:
        found = users.search(request.caller, listing(request), enabled=request.flag("enabled"))
        return page(request, "users", found, [present(request, user) for user in found], "domain_id")

    @endpoint(policy=policies.CREATE_USER, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        fields = changes(request.json(CREATE)["user"], "user", _COLUMNS, _FIXED)
        user = actions.create(request.caller, **fields)
        return Response({"user": present(request, user)}, status=201)


class OneUser(IdentityView):
    """A user. Deleting one leaves what they made with its project."""

    @endpoint(policy=policies.GET_USER, target=named_user)
    def get(self, request: ApiRequest, user_id: str) -> Response:
        return Response({"user": present(request, users.get(request.caller, user_id))})

    @endpoint(policy=policies.UPDATE_USER, deferred=True, body=UPDATE)
    def patch(self, request: ApiRequest, user_id: str) -> Response:
        sent = dict(request.json(UPDATE)["user"])
        if sent.get("id") == user_id:
            del sent["id"]
        fields = changes(sent, "user", _COLUMNS, _FIXED)
        user = actions.update(request.caller, user_id, **fields)
        return Response({"user": present(request, user)})

    @endpoint(policy=policies.DELETE_USER, target=named_user)
    def delete(self, request: ApiRequest, user_id: str) -> None:
        actions.delete(request.caller, user_id)


class Password(IdentityView):
    """Change a password by giving the present one."""

    @endpoint(body=CHANGE_PASSWORD, public=True)
    def post(self, request: ApiRequest, user_id: str) -> None:
        sent = request.json(CHANGE_PASSWORD)["user"]
        original, new = sent["original_password"], sent["password"]
        actions.change_password(user_id, original=original, new=new, address=address(request))
