import random
from datetime import UTC, datetime, timedelta
from urllib.parse import quote
from uuid import UUID, uuid4

import pytest

from compute.models import InstanceMapping, Server
from compute.models.servers import pack_tags
from compute.queries import patterns
from compute.queries.servers import cells_of
from tests.kit.compute import compute, delete, show
from tests.kit.operations import run_operations

EPOCH = datetime(2025, 1, 1, tzinfo=UTC)
FLAVOR = {"flavorid": "1", "name": "m1.tiny", "vcpus": 1, "memory_mb": 512, "root_gb": 1}


def plant(person, *servers):
    """Rows with nothing behind them, which is all that a list reads. Each may name a `cell`."""
    owner = {"project_id": person.project_id, "user_id": person.user_id}
    usual = {
        "name": "web",
        "flavor": FLAVOR,
        "flavor_id": "1",
        "state": "active",
        "created_at": EPOCH,
        **owner,
    }
    rows = []
    for fields in servers:
        cell = fields.pop("cell", "cell1")
        rows.append(row := Server.objects.using(cell).create(**{"uuid": uuid4(), **usual, **fields}))
        InstanceMapping.objects.create(
            uuid=row.uuid, cell=cell, vcpus=1, memory_mb=1, created_at=row.created_at, **owner
        )
    return rows


def names(person, query, version="2.96"):
    servers = compute(person, version).get(f"/servers?{query}", status=200).json()["servers"]
    return sorted(server["name"] for server in servers)


def every_page(person, path):
    path = f"/compute/v2.1{path}"
    while path:
        body = person.at("compute 2.96").get(path, status=200).json()
        yield from (server["id"] for server in body["servers"])
        path = "servers_links" in body and body["servers_links"][0]["href"].removeprefix("http://testserver")


@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 20, 0)], ids=["even", "lopsided"])
def test_pages_from_three_cells_join_into_one_order(member, weights):
    draw = random.Random(1)
    rows = plant(
        member,
        *(
            {
                "cell": draw.choices(["cell0", "cell1", "cell2"], weights)[0],
                "uuid": UUID(int=draw.getrandbits(128)),
                "name": draw.choice(["a", "B", "é", "a b", "Z"]),
                "key_name": draw.choice([None, "k", "K"]),
                "created_at": EPOCH + timedelta(seconds=draw.randrange(20)),
            }
            for _ in range(90)
        ),
    )
    for path, key, descending in [
        ("/servers?limit=30", lambda row: 0, True),
        ("/servers?limit=2", lambda row: 0, True),
        ("/servers/detail?limit=31&sort_key=display_name&sort_dir=asc", lambda row: row.name, False),
        ("/servers?limit=7&sort_key=key_name", lambda row: row.key_name or "", True),
    ]:
        ordered = sorted(rows, key=lambda row: (key(row), row.created_at, row.uuid), reverse=descending)
        assert list(every_page(member, path)) == [str(row.uuid) for row in ordered], path


def test_filters_select_what_they_name(admin):
    plant(
        admin,
        {"name": "web-1", "packed_tags": pack_tags(["a", "b"]), "host": "h1", "locked_by": "owner"},
        {"name": "web-22", "packed_tags": pack_tags(["A", "b"]), "state": "stopped", "cell": "cell2"},
        {"name": "Web.db", "task": "rebooting", "flavor_id": "2", "image_id": "i", "updated_at": EPOCH},
        {"name": "gone", "state": "deleted", "deleted_at": EPOCH},
    )
    for query, expected in {
        "deleted=False": "Web.db web-1 web-22",
        "name=web": "web-1 web-22",
        "name=" + quote(r"^web-\d$"): "web-1",
        "status=active": "web-1",
        "status=SHUTOFF&status=REBOOT": "Web.db web-22",
        "status=DELETED": "gone",
        "deleted=true": "gone",
        "flavor=2&image=i": "Web.db",
        "tags=a,b": "web-1",
        "tags-any=a,A": "web-1 web-22",
        "not-tags=a,b": "Web.db web-22",
        "not-tags-any=a,b": "Web.db",
        "locked=true": "web-1",
        "host=h1": "web-1",
        "changes-since=2025-06-01": "gone web-1 web-22",
        "changes-before=2025-01-01T00:00:00Z": "Web.db",
        "created_at=2025-01-01T00:00:00Z&vm_state=stopped": "web-22",
        "limit=0": "",
    }.items():
        assert names(admin, query) == expected.split(), query


def test_an_address_finds_its_server(member, boot):
    boot(member, name="other")
    address = show(member, boot(member, name="wanted"))["addresses"]["private"][0]["addr"]
    assert names(member, f"ip={address}$") == ["wanted"]
    assert names(member, "ip6=.") == []


def test_a_member_lists_only_its_project_whatever_it_asks(member, stranger, admin):
    plant(member, {"name": "mine", "host": "h1"})
    [theirs] = plant(stranger, {"name": "theirs", "host": "h2"})
    assert names(member, f"project_id={stranger.project_id}&host=h2") == ["mine"]
    assert names(admin, "all_tenants") == ["mine", "theirs"]
    assert names(admin, f"all_tenants=1&tenant_id={stranger.project_id}") == ["theirs"]
    for query in ("all_tenants=1", "status=deleted", "sort_key=host"):
        compute(member).get(f"/servers?{query}", status=403)
    compute(member).get(f"/servers?marker={theirs.uuid}", status=400)


def test_paging_goes_on_from_a_marker_that_was_deleted_meanwhile(member, boot):
    boot(member, name="older")
    newer = boot(member)
    delete(member, newer)
    assert names(member, f"marker={newer}") == ["older"]


def test_a_bad_query_is_a_400(member):
    plant(member, {"name": "a" * 200})
    refused = ["(", "*", r"(a*)*\1", "((a{99}){99}){99}", "(.?){900}", "a|" * 200, r"\pN+", "(?P<a>b)"]
    for query in [
        *(f"name={quote(pattern)}" for pattern in refused),
        *(
            "limit=-1",
            "limit=x",
            "marker=x",
            "status=x",
            "sort_key=x",
            "sort_dir=up",
            "changes-since=x",
            "x=1",
        ),
        *("locked=maybe", "power_state=1e99", "changes-since=2030-01-01&changes-before=2020-01-01"),
    ]:
        compute(member).get(f"/servers?{query}", status=400)


def test_a_pattern_that_would_make_a_backtracking_engine_hang_is_answered(member):
    plant(member, {"name": "a" * 200 + "!"})
    assert names(member, "name=" + quote("^(a+)+$")) == []


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("((^|$)*a*){50}b", ["aab", "web-1", "web-22"]),
        ("(^|$)" * 40 + "w", ["web-1", "web-22"]),
        ("(a?){20}b$", ["aab"]),
        ("^(web|db)-[0-9]{2}$", ["web-22"]),
    ],
)
def test_a_pattern_with_groups_or_counts_never_reaches_postgresql(cloud, member, pattern, found):
    plant(member, *({"name": name} for name in ("aab", "web-1", "web-22", "other")))
    with cloud.queries() as sent:
        assert sorted(names(member, "name=" + quote(pattern))) == found
    assert not [statement for statement in sent if " ~ " in statement]


def test_a_scan_is_bounded_and_a_plain_pattern_needs_none(member, monkeypatch):
    plant(member, *({"name": f"web-{number}"} for number in range(9)))
    monkeypatch.setattr(patterns, "MOST_SCANNED", 2)
    assert "too many servers" in compute(member).get("/servers?name=(web)", status=400).text
    assert names(member, "name=(web)&status=error") == []
    assert sorted(names(member, "name=" + quote(r"^w.+\-[1-2]$|8"))) == ["web-1", "web-2", "web-8"]
    monkeypatch.setattr(patterns, "MOST_SCANNED", 100)
    monkeypatch.setattr(patterns, "SCAN_SECONDS", -1)
    compute(member).get("/servers?name=(web)", status=400)


def test_old_versions_overlook_what_they_do_not_know(member):
    plant(member, {"name": "web"})
    assert names(member, "x=1&tags=a&sort_key=vcpus", "2.1") == ["web"]
    assert names(member, "status=x", "2.37") == []


def test_hot_routes_take_a_fixed_number_of_queries(cloud, member, boot, order):
    server = boot(member, min_count=6)
    api = compute(member)
    counts = {}
    for name, request in {
        "show": lambda: api.get(f"/servers/{server}", status=200),
        "list": lambda: api.get("/servers", status=200),
        "detail": lambda: api.get("/servers/detail", status=200),
        "boot": lambda: api.post("/servers", order(networks="none"), status=202),
    }.items():
        with cloud.queries() as sent:
            request()
        counts[name] = len(sent)
    assert counts.pop("boot") <= 29
    assert counts == {"show": 4, "list": 5, "detail": 7}


def test_only_the_cells_where_the_project_has_servers_are_asked(cloud, member, stranger):
    plant(member, {"cell": "cell2"})
    plant(stranger, {"cell": "cell1"})
    with cloud.queries() as sent:
        names(member, "")
    assert sum('FROM "compute_server"' in sql for sql in sent) == 1


def in_a_row(*cells):
    """Servers named 0, 1 and so on, the newest first."""
    return [
        {"cell": cell, "name": str(age), "created_at": EPOCH - timedelta(seconds=age)}
        for age, cell in enumerate(cells)
    ]


def test_a_short_page_asks_only_the_cells_of_its_rows(cloud, member):
    rows = plant(member, *in_a_row(*["cell1"] * 4, *["cell2"] * 4, "cell0"))
    for query, expected in {"limit=2": ["0", "1"], f"limit=2&marker={rows[4].uuid}": ["5", "6"]}.items():
        with cloud.queries() as sent:
            assert names(member, query) == expected
        assert sum('FROM "compute_server"' in sql and "ORDER BY" in sql for sql in sent) == 1


def test_a_short_page_is_filled_from_other_cells_when_its_servers_have_just_gone(member):
    rows = plant(member, *in_a_row(*["cell1"] * 4, "cell2", "cell0"))
    Server.objects.using("cell1").exclude(pk=rows[3].pk).update(deleted_at=EPOCH)
    assert names(member, "limit=2") == ["3", "4"]


def test_a_short_page_is_filled_from_other_cells_when_its_own_is_down(fragile_cloud, member):
    plant(member, *in_a_row(*["cell2"] * 4, "cell1", "cell0"))
    with fragile_cloud.outage("cell2", "stopped"):
        assert names(member, "limit=2") == ["4", "5"]


def test_a_short_page_has_a_server_whose_delete_is_under_way(member, boot):
    plant(member, *in_a_row(*["cell0"] * 4))
    server = boot(member)
    delete(member, server, run=False)
    assert next(every_page(member, "/servers?limit=1")) == server


def test_a_projects_last_server_is_listed_until_it_has_gone(member, boot):
    server = boot(member)
    delete(member, server, run=False)
    (listed,) = compute(member).get("/servers/detail", status=200).json()["servers"]
    assert (listed["id"], listed["OS-EXT-STS:task_state"]) == (server, "deleting")
    run_operations()
    assert (names(member, ""), cells_of(member.project_id)) == ([], [])
