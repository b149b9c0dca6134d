from datetime import UTC, datetime

import pytest

from compute.models import Server
from tests.kit.compute import compute, delete, record


def set_quota(admin, member, status=200, query="", **limits):
    return compute(admin).put(
        f"/os-quota-sets/{member.project_id}{query}", {"quota_set": limits}, status=status
    )


def quota_of(member, suffix="", version="2.96"):
    return (
        compute(member, version)
        .get(f"/os-quota-sets/{member.project_id}{suffix}", status=200)
        .json()["quota_set"]
    )


@pytest.mark.parametrize(
    ("path", "before", "after", "gone"),
    [
        ("/os-quota-sets/{project}", "2.35", "2.36", "floating_ips"),
        ("/os-quota-sets/{project}", "2.56", "2.57", "injected_files"),
        ("/os-quota-class-sets/default", "2.49", "2.50", "fixed_ips"),
        ("/os-quota-class-sets/default", "2.50", "2.49", "server_groups"),
        ("/limits", "2.35", "2.36", "maxSecurityGroups"),
        ("/limits", "2.38", "2.39", "maxImageMeta"),
        ("/limits", "2.56", "2.57", "maxPersonality"),
    ],
)
def test_resources_come_and_go_with_the_version(admin, path, before, after, gone):
    def shows(version):
        return (
            f'"{gone}"' in compute(admin, version).get(path.format(project=admin.project_id), status=200).text
        )

    assert shows(before) and not shows(after)


def test_a_limit_below_use_needs_force(admin, member, boot):
    boot(member)
    set_quota(admin, member, 400, instances=0)
    set_quota(admin, member, instances=0, force=True)
    assert quota_of(member, "/detail")["instances"] == {"limit": 0, "in_use": 1, "reserved": 0}


def test_a_users_limit_stays_within_the_projects(admin, member):
    user = f"?user_id={member.user_id}"
    set_quota(admin, member, 400, user, cores=21)
    set_quota(admin, member, 400, user, cores=-1)
    set_quota(admin, member, 200, user, cores="5")
    assert (quota_of(member, user)["cores"], quota_of(member)["cores"]) == (5, 20)


def test_the_default_class_applies_until_a_project_has_its_own_limit(admin, member):
    compute(admin).put("/os-quota-class-sets/default", {"quota_class_set": {"instances": 3}}, status=200)
    set_quota(admin, member, instances=7)
    assert (quota_of(member, "/defaults")["instances"], quota_of(member)["instances"]) == (3, 7)
    compute(admin).delete(f"/os-quota-sets/{member.project_id}", status=202)
    assert quota_of(member)["instances"] == 3


def test_usage_counts_the_hours_inside_the_period(admin, member, boot):
    def at(hour):
        return datetime(2020, 1, 1, hour, tzinfo=UTC)

    kept, gone = boot(member, flavorRef="3"), boot(member)
    delete(member, gone)
    for server, times in (
        (kept, {"launched_at": at(0)}),
        (gone, {"launched_at": at(3), "deleted_at": at(4)}),
    ):
        Server.objects.using(record(server).cell).filter(pk=server).update(**times)
    period = "start=2020-01-01T02:00:00&end=2020-01-01 12:00:00.0"
    report = (
        compute(member).get(f"/os-simple-tenant-usage/{member.project_id}?{period}").json()["tenant_usage"]
    )
    assert (report["total_hours"], report["total_vcpus_usage"]) == (11, 21)
    assert {line["state"] for line in report["server_usages"]} == {"active", "terminated"}

    first = compute(admin).get(f"/os-simple-tenant-usage?{period}&limit=1").json()
    rest = compute(admin).get(
        "/os-simple-tenant-usage?" + first["tenant_usages_links"][0]["href"].partition("?")[2]
    )
    assert {page["tenant_usages"][0]["total_hours"] for page in (first, rest.json())} == {1, 10}
    compute(admin).get("/os-simple-tenant-usage?start=2021-01-01&end=2020-01-01", status=400)
