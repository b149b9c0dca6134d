"""The `clouds.yaml` that OpenStack's clients log in with."""

from django.http import HttpRequest

from cloudsite import clouds_yaml
from cloudsite.core.configuration import PUBLIC_URL
from cloudsite.identity.models import DOMAIN_ID

FILE = "clouds.yaml"
USE = "Save it in ~/.config/openstack/, and run: openstack --os-cloud cloudsite server list"


def for_user(request: HttpRequest, user_name: str, project_id: str, password: str | None = None) -> str:
    auth = {"username": user_name, "user_domain_id": DOMAIN_ID, "project_id": project_id}
    if password is not None:
        return _document(request, "password", auth | {"password": password})
    return "# Add `password:` under `auth:`, or let the client ask for it.\n" + _document(
        request, "password", auth
    )


def for_credential(request: HttpRequest, id: str, secret: str) -> str:
    auth = {"application_credential_id": id, "application_credential_secret": secret}
    return _document(request, "v3applicationcredential", auth)


def _document(request: HttpRequest, kind: str, auth: dict[str, str]) -> str:
    root = PUBLIC_URL.value.rstrip("/") or request.build_absolute_uri("/").rstrip("/")
    return clouds_yaml.document(root, {"cloudsite": auth}, kind)
