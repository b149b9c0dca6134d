import pytest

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
