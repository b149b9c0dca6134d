"""Application credentials."""

from collections.abc import Iterable
from typing import Any

from cloudsite.identity.models import ApplicationCredential, Role
from cloudsite.identity.store import rows


def count(user_id: str) -> int:
    return ApplicationCredential.objects.filter(user=user_id).count()


def create(user_id: str, name: str, roles: Iterable[Role], **columns: Any) -> ApplicationCredential:
    name = rows.free_name(name, ApplicationCredential.objects.filter(user=user_id))
    credential = ApplicationCredential.objects.create(user_id=user_id, name=name, **columns)
    credential.roles.add(*roles)
    return credential


def delete(credential_id: str) -> None:
    ApplicationCredential.objects.select_for_update().get(pk=credential_id).delete()
