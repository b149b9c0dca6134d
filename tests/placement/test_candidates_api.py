"""Limits, explanations and refusals. OpenStack's own suite covers the rest of the wire format."""

import pytest

from placement.queries import candidates
from tests.placement.building import consumer, host

PATH = "/allocation_candidates?"


@pytest.fixture
def api(admin):
    return admin.under("/placement").at("placement 1.39")


@pytest.fixture
def eight_devices(cloud):
    root = host(VCPU=8)
    return [host(root, VGPU=1) for _ in range(8)]


def devices(count):
    return "group_policy=none" + "".join(f"&resources{n + 1}=VGPU:1" for n in range(count))


def test_six_groups_on_eight_like_devices_stop_at_the_limit(api, eight_devices):
    reply = api.get(f"{PATH}{devices(6)}&limit=25", status=200)
    requests = reply.json()["allocation_requests"]
    assert len({str(each["mappings"]) for each in requests}) == 25
    assert all(len(each["allocations"]) == 6 for each in requests)
    assert "X-Cloudsite-Truncated" not in reply


def test_an_answer_cut_by_the_cap_says_so(api, eight_devices, set_option):
    set_option(candidates.MOST_CANDIDATES, 30)
    for limit in ("", "&limit=31"):
        reply = api.get(PATH + devices(8) + limit, status=200)
        assert (len(reply.json()["allocation_requests"]), reply["X-Cloudsite-Truncated"]) == (30, "count")
    assert "X-Cloudsite-Truncated" not in api.get(f"{PATH}{devices(8)}&limit=30")


def test_a_search_that_runs_out_of_time_is_never_reported_as_no_room(api, eight_devices, set_option):
    assert api.get(PATH + devices(9), status=200).json()["allocation_requests"] == []
    set_option(candidates.SEARCH_SECONDS, -1)
    (error,) = api.get(PATH + devices(8), status=400).json()["errors"]
    assert error["code"] == "placement.query.too_complex"


@pytest.mark.parametrize("version", ["1.10", "1.28", "1.39"])
def test_candidates_cost_one_query_at_any_version(api, cloud, eight_devices, version):
    api.get(f"{PATH}resources=VGPU:1")
    with cloud.queries() as sent:
        reply = api.at(f"placement {version}").get(f"{PATH}resources=VGPU:1", status=200)
    assert len(reply.json()["allocation_requests"]) == 8
    assert len([statement for statement in sent if "placement_" in statement]) == 1


def test_a_candidate_can_be_claimed_as_it_is(api, eight_devices):
    (found,) = api.get(f"{PATH}resources=VCPU:2&{devices(2)}&limit=1").json()["allocation_requests"]
    owner = {"project_id": "p", "user_id": "u", "consumer_type": "INSTANCE", "consumer_generation": None}
    api.put(f"/allocations/{eight_devices[0]}", found | owner, status=204)
    assert len(api.get(PATH + devices(1)).json()["allocation_requests"]) == 6


def test_an_explanation_gives_the_funnel_and_the_nearest_miss(admin):
    host(VCPU=64)
    host(VCPU=2, traits=["CUSTOM_GOLD"])
    nearest = host(VCPU=8, traits=["CUSTOM_GOLD"])
    consumer(nearest, VCPU=3)
    path = "/cloudsite/v1/placement/explanation?resources=VCPU:6&required=CUSTOM_GOLD"
    why = admin.get(path, status=200).json()["explanation"]
    funnel = [(step["constraint"], step["removed"], step["remaining"]) for step in why["steps"]]
    assert funnel == [("required", 1, 2), ("resources", 2, 0), ("combination", 0, 0)]
    assert why["nearest_miss"] == {
        "uuid": nearest,
        "name": nearest,
        "shortages": [{"resource_class": "VCPU", "asked": 6, "free": 5, "rule": ""}],
    }
    assert nearest not in why["summary"]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("resources=VCPU:" + "9" * 5000, "VCPU"),
        ("resources=VCPU:%C2%B2", "VCPU"),
        ("resources=VCPU:1,VCPU:2", "VCPU"),
        ("resources=VCPU:1&resources=DISK_GB:2", "resources"),
        ("resources=VCPU:1&limit=" + "9" * 5000, "limit"),
        ("resources=VCPU:1&required=!", "required"),
        ("resources=VCPU:1&required=in:HW_NUMA_ROOT,!HW_CPU_X86_AVX", "in:"),
        ("resources=VCPU:1&required=HW_NUMA_ROOT,!HW_NUMA_ROOT", "HW_NUMA_ROOT"),
        ("resources=VCPU:1&member_of=in:", "member_of"),
        ("resources=VCPU:1&in_tree=", "in_tree"),
        (devices(candidates.MAX_GROUPS + 1), "groups"),
    ],
    ids=lambda text: text[:50],
)
def test_a_bad_query_is_refused_by_name(api, query, named):
    assert named in api.get(PATH + query, status=400).json()["errors"][0]["detail"]


def test_a_huge_ratio_does_not_break_the_answer(api):
    uuid = host(VCPU=8)
    huge = {"total": 2**31 - 1, "allocation_ratio": 3e38, "resource_provider_generation": 1}
    api.put(f"/resource_providers/{uuid}/inventories/VCPU", huge, status=200)
    assert uuid in api.get(f"{PATH}resources=VCPU:1", status=200).json()["provider_summaries"]


def test_an_error_shown_as_html_keeps_the_users_text_as_text(api):
    reply = api.delete("/traits/<script>", headers={"Accept": "text/html"}, status=404)
    assert b"&lt;script&gt;" in reply.content and b"<script>" not in reply.content
