"""The `clouds.yaml` that OpenStack's clients log in with."""

import yaml
from django.http import HttpRequest

from cloudsite.core.configuration import PUBLIC_URL
from cloudsite.identity.catalog import REGION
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
    cloud = {"auth_type": kind, "auth": {"auth_url": f"{root}/identity/v3", **auth}, "region_name": REGION}
    return yaml.safe_dump({"clouds": {"cloudsite": cloud}}, sort_keys=False)
