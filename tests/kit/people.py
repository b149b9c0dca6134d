"""People with tokens. Each is an `Api` with `.caller`, `.user_id` and `.project_id`; none has a password."""

import secrets
from datetime import timedelta

import pytest
from django.utils import timezone

from cloudsite.core.policy import Caller
from cloudsite.identity.models import Grant, Project, Role, Token, User
from cloudsite.identity.queries import callers
from tests.kit.api import Api

_RANKS = ["admin", "manager", "member", "reader"]
_CONFERS = {name: _RANKS[rank:] for rank, name in enumerate(_RANKS)} | {"service": ["service"]}


class Person(Api):
    def __init__(self, caller, token, prefix="", headers=None):
        super().__init__(token, prefix, headers)
        self.caller = caller
        self.user_id = caller.user_id
        self.project_id = caller.project_id

    def under(self, prefix):
        return Person(self.caller, self.token, prefix, self.headers)

    def at(self, version):
        return Person(self.caller, self.token, self.prefix, super().at(version).headers)


@pytest.fixture
def person(cloud):
    """`person("ann", "manager", "demo")` makes someone with that role in that project, or on the system."""
    roles = {role.name: role for role in Role.objects.bulk_create(_standard_roles())}
    Role.implies.through.objects.bulk_create(
        Role.implies.through(from_role=roles[name], to_role=roles[conferred[1]])
        for name, conferred in _CONFERS.items()
        if conferred[1:]
    )
    projects = {None: None}

    def make(name, role, project_name=None):
        if project_name not in projects:
            projects[project_name] = Project.objects.create(name=project_name)
        project, user = projects[project_name], User.objects.create(name=name)
        Grant.objects.create(user=user, role=roles[role], project=project)
        token, now = secrets.token_hex(32), timezone.now()
        Token.objects.create(
            digest=callers.digest(token),
            user=user,
            project=project,
            system_scope=project is None,
            methods=["password"],
            audit_id=user.id[:22],
            chain_id=user.id[:22],
            issued_at=now,
            expires_at=now + timedelta(hours=1),
        )
        held = frozenset(_CONFERS[role])
        caller = Caller(user.id, project and project.id, held, project is None, name, project_name or "")
        return Person(caller, token)

    return make


def _standard_roles():
    return [Role(name=name, confers=conferred) for name, conferred in _CONFERS.items()]


@pytest.fixture
def admin(person):
    return person("admin", "admin", "admin")


@pytest.fixture
def system_admin(person):
    return person("operator", "admin")


@pytest.fixture
def member(person):
    return person("demo", "member", "demo")


@pytest.fixture
def reader(person):
    """In the same project as `member`."""
    return person("auditor", "reader", "demo")


@pytest.fixture
def stranger(person):
    """A member of another project."""
    return person("stranger", "member", "elsewhere")


@pytest.fixture
def service(person):
    return person("service", "service", "service")


@pytest.fixture
def anonymous(cloud):
    return Api()
