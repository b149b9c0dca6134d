import pytest

from tests.kit.compute import compute, show
from tests.kit.waiting import race

SIZE = {"ram": 512, "vcpus": 1, "disk": 1}


def create(admin, name, status=200, version="2.96", **fields):
    body = {"flavor": {"name": name, "id": name, **SIZE, **fields}}
    return compute(admin, version).post("/flavors", body, status=status).json()


def listed(person, query=""):
    return [each["name"] for each in compute(person).get(f"/flavors?{query}", status=200).json()["flavors"]]


def test_a_flavor_gains_fields_with_the_version(member, flavors):
    def at(version):
        return compute(member, version).get("/flavors/1", status=200).json()["flavor"]

    assert at("2.55").keys() - at("2.54").keys() == {"description"}
    assert at("2.61").keys() - at("2.60").keys() == {"extra_specs"}
    assert (at("2.74")["swap"], at("2.75")["swap"]) == ("", 0)


def test_numbers_and_booleans_may_be_sent_as_text(admin):
    fields = {"ram": "1024", "id": 7, "rxtx_factor": "1.5", "os-flavor-access:is_public": "False"}
    made = create(admin, "text", **fields)["flavor"]
    assert [made[name] for name in fields] == [1024, "7", 1.5, False]


@pytest.mark.parametrize(
    ("field", "value"), [("ram", 0), ("vcpus", "-1"), ("disk", 2**31), ("id", "detail"), ("rxtx_factor", 0)]
)
def test_a_bad_size_is_refused_by_name(admin, field, value):
    assert f"flavor.{field}" in create(admin, "bad", 400, **{field: value})["badRequest"]["message"]


def test_a_taken_name_or_id_is_a_conflict(admin, flavors):
    assert "name m1.tiny" in create(admin, "m1.tiny", 409)["conflictingRequest"]["message"]
    assert "ID 1" in create(admin, "new", 409, id="1")["conflictingRequest"]["message"]


def test_a_private_flavor_is_listed_only_for_those_granted_it(admin, member, stranger):
    create(admin, "private", **{"os-flavor-access:is_public": False})
    grant = {"addTenantAccess": {"tenant": member.project_id}}
    compute(admin).post("/flavors/private/action", grant, status=200)
    compute(admin).post("/flavors/private/action", grant, status=409)
    compute(admin).post("/flavors/private/action", {"addTenantAccess": {"tenant": "nobody"}}, status=400)
    assert listed(member) == listed(admin, "is_public=none") == ["private"]
    assert listed(stranger, "is_public=none") == listed(admin) == []
    compute(stranger).get("/flavors?marker=private", status=400)


def test_pages_follow_the_sort_and_the_filters(member, flavors):
    first = compute(member).get("/flavors?sort_key=memory_mb&sort_dir=desc&minRam=513&limit=2").json()
    assert [each["name"] for each in first["flavors"]] == ["m1.large", "m1.medium"]
    assert listed(member, first["flavors_links"][0]["href"].partition("?")[2]) == ["m1.small"]


def test_unknown_parameters_are_refused_from_2_75(member):
    compute(member, "2.74").get("/flavors?colour=red", status=200)
    compute(member, "2.75").get("/flavors?colour=red", status=400)


@pytest.mark.parametrize(
    "spec", [{"trait:NO_SUCH": "required"}, {"resources:VCPU": "many"}, {"hw:cpu_polcy": "shared"}]
)
def test_known_namespaces_are_checked_from_2_86(admin, flavors, spec):
    compute(admin, "2.86").post("/flavors/1/os-extra_specs", {"extra_specs": spec}, status=400)
    compute(admin, "2.85").post("/flavors/1/os-extra_specs", {"extra_specs": spec}, status=200)


def test_racing_writers_keep_each_others_extra_specs(admin, flavors):
    def writer(key):
        return lambda: compute(admin).post("/flavors/1/os-extra_specs", {"extra_specs": {key: 1}}, status=200)

    race(*map(writer, "abcdef"))
    assert compute(admin).get("/flavors/1/os-extra_specs").json() == {
        "extra_specs": dict.fromkeys("abcdef", "1")
    }


def test_a_server_outlives_its_flavor(admin, member, boot):
    server = boot(member)
    compute(admin).delete("/flavors/1", status=202)
    assert show(member, server)["flavor"]["original_name"] == "m1.tiny"


def test_the_list_costs_one_query_after_the_token(cloud, member, flavors):
    with cloud.queries() as queries:
        compute(member).get("/flavors/detail", status=200)
    assert len(queries) <= 2
