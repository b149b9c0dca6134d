import pytest

from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.identity import passwords
from cloudsite.identity.models import Role, User

_HASH = passwords.hashed("secret")


@pytest.fixture
def demo(member):
    """The `member`, under /identity/v3, with the password "secret"."""
    User.objects.filter(pk=member.user_id).update(password_hash=_HASH, default_project=member.project_id)
    return member.under("/identity/v3")


@pytest.fixture
def keystone(admin):
    return admin.under("/identity/v3")


@pytest.fixture
def role_ids(person):
    return dict(Role.objects.values_list("name", "id"))


@pytest.fixture
def create(demo):
    def create(by=demo, status=201, **fields):
        body = {"application_credential": {"name": "ci", **fields}}
        said = by.post(f"/users/{demo.user_id}/application_credentials", body, status=status).json()
        return said.get("application_credential", said)

    return create


@pytest.fixture
def upgrading(cloud):
    """An upgrade from release 2 that is not yet final."""
    CloudRelease.objects.update(finalized=2)
    members.refresh()
