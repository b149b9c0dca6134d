import uuid

import pytest
from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.policy import SYSTEM
from cloudsite.core.quotas import engine
from compute.actions import quotas
from compute.models import Headroom, InstanceMapping, Quota, QuotaClass
from compute.store import quotas as quota
from tests.kit.waiting import race


def take(project="p", user="u", cores=1, ram=512, **fields):
    with transaction(CONTROL):
        quota.check(project, user, instances=1, cores=cores, ram=ram)
        return InstanceMapping.objects.create(
            uuid=uuid.uuid4(),
            cell="cell1",
            project_id=project,
            user_id=user,
            vcpus=cores,
            memory_mb=ram,
            created_at=timezone.now(),
            **fields,
        )


def try_to_take():
    try:
        return take()
    except quota.OverQuota:
        return None


def test_a_refusal_names_each_resource_that_is_short(cloud):
    take(cores=19, ram=51000)
    with pytest.raises(quota.OverQuota, match="for cores, ram: Requested 2, 512, but already used 19, 51000"):
        take(cores=2)
    take(project="other", cores=20)


def test_an_unmigrated_mapping_counts_and_a_deleted_one_does_not(cloud):
    for flag in (None, False, True):
        take(queued_for_delete=flag)
    assert quota.usage("p").project == {"instances": 2, "cores": 2, "ram": 1024}


def test_a_user_meets_their_own_limit_and_the_projects(cloud):
    QuotaClass.objects.create(name="default", resource="instances", limit=1)
    Quota.objects.create(project_id="p", resource="instances", limit=2)
    Quota.objects.create(project_id="p", user_id="ann", resource="instances", limit=1)
    take(user="ann")
    with pytest.raises(quota.OverQuota, match="1 of 1 instances"):
        take(user="ann")
    take(user="bob")
    with pytest.raises(quota.OverQuota, match="2 of 2 instances"):
        take(user="bob")
    assert quota.limit("other", "ann", "instances") == 1


def test_an_unlimited_project_is_neither_locked_nor_summed(cloud):
    for resource in ("instances", "cores", "ram"):
        Quota.objects.create(project_id="p", resource=resource, limit=-1)
    with cloud.queries() as queries, transaction(CONTROL):
        quota.check("p", "u", instances=1, cores=1000, ram=10**6)
    assert len(queries) == 1


def test_the_scarcest_resource_decides_how_many_fit(cloud):
    take(cores=8)
    with transaction(CONTROL):
        assert quota.how_many_fit("p", "u", cores=4, ram=512, at_most=100) == 3
        assert quota.how_many_fit("p", "u", cores=1, ram=512, at_most=2) == 2


def test_racing_requests_never_pass_the_limit(cloud, hosts):
    race(*[try_to_take] * 16)
    assert quota.usage("p").project["instances"] == 10


@pytest.fixture
def large(cloud):
    """Project `p` may hold so many servers that it has a headroom, and has 12 cores."""
    quotas.update_class(SYSTEM, quota.DEFAULT_CLASS, {"instances": 5000, "cores": 12})


def test_a_large_project_is_not_summed_at_every_boot(cloud, large):
    take()
    with cloud.queries() as sent:
        take()
    assert not any("SUM(" in statement for statement in sent)


def test_a_large_project_gets_exactly_its_limit_in_a_race_and_again_after_deletions(large):
    for _ in range(2):
        assert sum(map(bool, race(*[try_to_take] * 16))) == 12
        InstanceMapping.objects.update(queued_for_delete=True)


def test_a_lower_limit_or_a_users_own_binds_a_large_project_at_once(large):
    take()
    Quota.objects.create(project_id="p", user_id="limited", resource="cores", limit=0)
    with pytest.raises(quota.OverQuota):
        take(user="limited")
    quotas.update_class(SYSTEM, quota.DEFAULT_CLASS, {"cores": 1})
    assert try_to_take() is None


def test_every_boot_is_summed_while_an_older_release_may_run(large):
    CloudRelease.objects.update(converted=1)
    members.refresh()
    take()
    assert not Headroom.objects.exists()


def test_a_limit_that_falls_while_a_boot_waits_for_the_lock_is_not_noted_as_room(large, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            engine, "lock", lambda name: quotas.update_class(SYSTEM, quota.DEFAULT_CLASS, {"cores": 1})
        )
        take()
    assert try_to_take() is None
