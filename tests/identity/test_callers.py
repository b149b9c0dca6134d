import pytest
from django.utils import timezone

from cloudsite.identity.models import Grant, Project, Token, User
from cloudsite.identity.queries.callers import holder_of
from tests.kit.snapshots import snapshot


def test_a_token_costs_one_query_and_gives_the_implied_roles(cloud, member, system_admin):
    with cloud.queries() as statements:
        assert holder_of(member.token) == member.caller
    assert len(statements) == 1
    assert holder_of(system_admin.token) == system_admin.caller


def test_roles_held_elsewhere_do_not_count(member, admin, system_admin):
    role = Grant.objects.get(user=admin.user_id).role
    Grant.objects.create(user_id=member.user_id, role=role, project_id=admin.project_id)
    Grant.objects.create(user_id=member.user_id, role=role, project=None)
    assert holder_of(member.token).roles == {"member", "reader"}

    Grant.objects.filter(user=system_admin.user_id).update(project=admin.project_id)
    assert holder_of(system_admin.token) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda: User.objects.update(enabled=False),
        lambda: Project.objects.update(enabled=False),
        lambda: Grant.objects.all().delete(),
        lambda: Token.objects.update(expires_at=timezone.now()),
    ],
    ids=["user disabled", "project disabled", "grant removed", "expired"],
)
def test_a_token_stops_working_at_once(cloud, member, change):
    with snapshot(cloud) as before:
        change()
        assert holder_of(member.token) is None
        before.restore()
    assert holder_of(member.token) == member.caller
