from collections import Counter
from functools import partial

import pytest

from compute.models import Quota
from compute.workflows import destinations
from tests.compute.actions.looking import change_host
from tests.kit.compute import act, check_books, compute, delete, lift_quota, record, show
from tests.kit.hosts import add_host
from tests.kit.migrations import abort, advance, migrate, stall, statuses
from tests.kit.operations import run_operations, run_step, unfinished
from tests.kit.waiting import race


def new_group(person, policy, *, status=200, **rules):
    body = {"server_group": {"name": "web", "policy": policy, "rules": rules}}
    return (
        compute(person)
        .post("/os-server-groups", body, status=status)
        .json()
        .get("server_group", {})
        .get("id")
    )


def members(person, group):
    return compute(person).get(f"/os-server-groups/{group}", status=200).json()["server_group"]["members"]


def spread(servers):
    """How many are on each host that has any, and how many no host took."""
    counts = Counter(record(server).host for server in servers)
    refused = counts.pop(None, 0)
    return sorted(counts.values()), refused


SIX_BOOTS_ON_FOUR_HOSTS = pytest.mark.parametrize(
    ("policy", "rules", "expected"),
    [
        ("affinity", {}, ([6], 0)),
        ("soft-affinity", {}, ([6], 0)),
        ("anti-affinity", {}, ([1, 1, 1, 1], 2)),
        ("soft-anti-affinity", {}, ([1, 1, 2, 2], 0)),
    ],
)


@SIX_BOOTS_ON_FOUR_HOSTS
def test_the_policy_holds_across_cells_under_concurrent_boots(member, boot, policy, rules, expected):
    lift_quota(member)  # Or the project's quota lock would keep the boots apart.
    group = new_group(member, policy, **rules)
    servers = race(*[partial(boot, member, run=False, hints={"group": group})] * 6)
    assert spread(servers) == expected


@SIX_BOOTS_ON_FOUR_HOSTS
def test_the_policy_holds_within_one_request(member, boot, policy, rules, expected):
    group = new_group(member, policy, **rules)
    boot(member, run=False, hints={"group": group}, min_count=6)
    assert spread(members(member, group)) == expected


def test_max_server_per_host_bounds_each_host(member, boot):
    group = new_group(member, "anti-affinity", max_server_per_host=2)
    servers = race(*[partial(boot, member, run=False, hints={"group": group})] * 9)
    assert spread(servers) == ([2, 2, 2, 2], 1)
    (refused,) = (server for server in servers if record(server).host is None)
    assert "policy anti-affinity" in show(member, refused)["fault"]["message"]


@pytest.mark.parametrize(("policy", "expected"), [("affinity", ([2], 1)), ("soft-affinity", ([1, 2], 0))])
def test_only_soft_affinity_spills_over_from_a_full_host(member, boot_anywhere, policy, expected):
    for name in ("one", "two"):
        add_host(name, disk_gb=2)
    group = new_group(member, policy)
    assert spread([boot_anywhere(member, run=False, hints={"group": group}) for _ in range(3)]) == expected


def test_two_migrations_in_flight_cannot_meet_on_one_host(admin, boot, hosts, monkeypatch):
    add_host("spare")
    group = new_group(admin, "anti-affinity")
    servers = [boot(admin, host=host, hints={"group": group}) for host in ("cell1-host1", "cell1-host2")]
    migrations = [migrate(admin, server) for server in servers]
    first, second = unfinished()
    choose = destinations.choose

    def let_the_other_claim_meanwhile(*arguments, **options):
        decision = choose(*arguments, **options)
        monkeypatch.setattr(destinations, "choose", choose)
        run_step(second)
        return decision

    monkeypatch.setattr(destinations, "choose", let_the_other_claim_meanwhile)
    run_step(first)
    run_operations()
    assert statuses(*migrations) == ["error", "completed"]
    assert spread(servers) == ([1, 1], 0)
    check_books()


def test_a_member_that_is_moving_keeps_its_place_on_the_source(admin, boot, source):
    group = new_group(admin, "anti-affinity")
    moving = boot(admin, host="cell1-host1", hints={"group": group})
    stall(source)
    migration = migrate(admin, moving)
    advance()
    for host in ("cell1-host1", "cell1-host2"):
        assert record(boot(admin, host=host, hints={"group": group}, run=False)).host is None
    abort(admin, migration)
    run_operations()
    assert record(boot(admin, host="cell1-host2", hints={"group": group})).host == "cell1-host2"


def test_not_even_force_splits_an_affinity_group(admin, boot):
    group = new_group(admin, "affinity")
    first, second = (boot(admin, host="cell1-host1", hints={"group": group}) for _ in range(2))
    refusal = migrate(admin, first, "cell1-host2", version="2.30", force=True, status=400)
    assert "policy affinity" in refusal.json()["badRequest"]["message"]
    delete(admin, second)
    migrate(admin, first, "cell1-host2", version="2.30")


def test_the_members_of_an_affinity_group_follow_the_first_that_is_evacuated(admin, boot, hosts):
    add_host("cell1-host3")
    group = new_group(admin, "affinity")
    first, second = (boot(admin, host="cell1-host1", hints={"group": group}) for _ in range(2))
    change_host(admin, hosts["cell1-host1"], forced_down=True)
    act(admin, first, "evacuate", {"host": "cell1-host2"}, status=200)
    act(admin, second, "evacuate", {"host": "cell1-host3"}, status=200)
    assert "policy affinity" in record(second).fault["message"]
    act(admin, second, "evacuate", {}, status=200)
    assert record(first).host == record(second).host == "cell1-host2"


def test_a_group_lists_its_live_members_and_frees_them_when_deleted(member, boot):
    group = new_group(member, "affinity")
    kept, deleted = (boot(member, hints={"group": group}) for _ in range(2))
    delete(member, deleted)
    assert (members(member, group), show(member, kept)["server_groups"]) == ([kept], [group])
    compute(member).delete(f"/os-server-groups/{group}", status=204)
    compute(member).get(f"/os-server-groups/{group}", status=404)
    assert show(member, kept)["server_groups"] == []


def test_another_projects_group_cannot_be_joined(member, stranger, hosts, order):
    compute(stranger).post("/servers", order(hints={"group": new_group(member, "affinity")}), status=400)


def test_quotas_bound_groups_and_members_under_races(member, hosts, order):
    for resource in ("server_groups", "server_group_members"):
        Quota.objects.create(project_id=member.project_id, resource=resource, limit=2)
    group = new_group(member, "soft-affinity")
    for path, body, expected in (
        ("/os-server-groups", {"server_group": {"name": "db", "policy": "affinity"}}, [200, 403, 403]),
        ("/servers", order(hints={"group": group}), [202, 202, 403]),
    ):
        replies = race(*[partial(compute(member).post, path, body)] * 3)
        assert sorted(reply.status_code for reply in replies) == expected
    assert compute(member).get("/limits").json()["limits"]["absolute"]["totalServerGroupsUsed"] == 2


@pytest.mark.parametrize(
    ("version", "asked", "shown"),
    [
        ("2.12", {"policies": ["affinity"]}, {"policies", "metadata"}),
        ("2.14", {"policies": ["soft-affinity"]}, None),
        ("2.15", {"policies": ["soft-affinity"]}, {"policies", "metadata", "project_id", "user_id"}),
        ("2.63", {"policies": ["affinity", "anti-affinity"]}, None),
        ("2.63", {"policy": "affinity"}, None),
        ("2.64", {"policy": "affinity"}, {"policy", "rules", "project_id", "user_id"}),
        ("2.64", {"policy": "affinity", "rules": {"max_server_per_host": 2}}, None),
        ("2.64", {"policy": "anti-affinity", "rules": {"max_server_per_host": 0}}, None),
    ],
)
def test_the_shape_follows_the_version(member, version, asked, shown):
    api = compute(member, version)
    reply = api.post(
        "/os-server-groups", {"server_group": {"name": "web", **asked}}, status=200 if shown else 400
    )
    listed = api.get("/os-server-groups").json()["server_groups"]
    assert listed == ([reply.json()["server_group"]] if shown else [])
    assert all(set(group) == {"id", "name", "members", *shown} for group in listed)
