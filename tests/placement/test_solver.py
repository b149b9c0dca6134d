import itertools
import random

import pytest

from placement.solver import combine
from placement.solver.cloud import SHARES_VIA_AGGREGATE, Cloud, Provider, Stock
from placement.solver.count import how_many_fit
from placement.solver.explain import Shortage, explain
from placement.solver.request import UNNAMED, Filter, Group, Request
from placement.solver.search import Order, search
from placement.solver.slots import Plan
from tests.placement.random_clouds import BruteForce, canonical, random_providers, random_request, some

ids = itertools.count()


def provider(uuid, parent=None, traits=(), aggregates=(), **stock):
    stock = {name: held if isinstance(held, Stock) else Stock(held) for name, held in stock.items()}
    return Provider(next(ids), uuid, uuid, parent, 0, stock, frozenset(traits), frozenset(aggregates))


def cloud_of(*providers):
    return Cloud().updated(providers)


def host_with_devices(sizes):
    return [provider("host"), *(provider(f"d{i}", "host", VGPU=n) for i, n in enumerate(sizes))]


def asking(amounts, **options):
    return Request({f"_{i}": Group({"VGPU": n}) for i, n in enumerate(amounts)}, **options)


def turns_to_refute(cloud, request):
    """The work that a hopeless search takes, in turns of a few hundred steps."""
    turns = list(itertools.islice(combine.choices(Plan(cloud, request), cloud.oldest_first[0], []), 99))
    assert not any(turns)
    return len(turns)


def roots(found):
    return [candidate.tree.root.uuid for candidate in found.candidates]


@pytest.mark.parametrize("pruning_from", [0, combine.SMALL_ENOUGH_TO_TRY_ALL])
def test_the_solver_agrees_with_brute_force_on_random_trees(monkeypatch, pruning_from):
    monkeypatch.setattr(combine, "SMALL_ENOUGH_TO_TRY_ALL", pruning_from)
    monkeypatch.setattr(combine, "STEPS_PER_TURN", 7)
    satisfiable = 0
    for seed in range(2000):
        rng = random.Random(f"{pruning_from}:{seed}")
        providers = random_providers(rng)
        request = random_request(rng, [p.uuid for p in providers])
        cloud = cloud_of(*providers)
        by_root = BruteForce(providers, request).by_root()
        expected = set().union(*by_root.values())

        found = search(cloud, request, order=rng.choice(list(Order)), seconds=60).candidates
        assert {canonical(c.allocations, c.mappings) for c in found} == expected, seed
        assert len(found) == len(expected), seed
        assert len(search(cloud, request, limit=2).candidates) == min(2, len(expected)), seed
        why = explain(cloud, request)
        assert why.fitting == sum(map(bool, by_root.values())), seed
        assert why.considered - sum(step.removed for step in why.steps) == why.fitting, seed
        assert bool(how_many_fit(cloud, request)) == bool(expected), seed
        satisfiable += bool(expected)
    assert 500 < satisfiable < 1500


def test_candidates_on_like_devices_are_made_lazily_and_stop_at_the_limit():
    found = search(cloud_of(*host_with_devices([1] * 32)), asking([1] * 16), limit=50)
    assert len({tuple(c.allocations) for c in found.candidates}) == 50
    assert not found.timed_out


@pytest.mark.parametrize(
    ("devices", "request_"),
    [
        ([1] * 32, asking([1] * 33)),
        (range(2, 34), asking([1] * 33, isolate=True)),
        ([5] * 12, asking([3] * 11 + [4] * 2)),
        ([6] * 10, asking([4] * 9 + [3] * 3)),
    ],
    ids=["too few devices", "too few to isolate", "too few large gaps", "no packing"],
)
def test_a_hopeless_request_on_many_devices_is_refuted_in_a_few_steps(devices, request_):
    assert turns_to_refute(cloud_of(*host_with_devices(devices)), request_) < 5


def test_symmetry_refutes_a_subtree_that_no_numa_node_can_hold():
    providers = [provider("host")]
    for node in "ab":
        providers.append(provider(node, "host", VCPU=8))
        providers += [provider(f"{node}{i}", node, VGPU=1) for i in range(12)]
    groups = {"_cpu": Group({"VCPU": 1}), **asking([1] * 13).groups}
    request = Request(groups, same_subtree=(frozenset(groups),))
    assert turns_to_refute(cloud_of(*providers), request) < 5


def test_a_search_that_runs_out_of_time_says_so():
    found = search(cloud_of(*host_with_devices([1] * 32)), asking([1] * 16), seconds=0)
    assert found.timed_out
    why = explain(found.cloud, asking([1] * 16), seconds=0)
    assert why.timed_out and not why.steps


def test_pruning_agrees_with_brute_force_on_tight_packings(monkeypatch):
    monkeypatch.setattr(combine, "SMALL_ENOUGH_TO_TRY_ALL", 0)
    for seed in range(150):
        rng = random.Random(seed)
        providers = [provider("host"), *(provider(node, "host", VGPU=rng.randint(1, 2)) for node in "ab")]
        providers += [provider(f"d{i}", rng.choice("ab"), VGPU=rng.randint(1, 3)) for i in range(3)]
        groups = asking([rng.randint(1, 3) for _ in range(4)]).groups
        subtrees = tuple(filter(None, (some(rng, groups, 0.6) for _ in range(rng.randint(0, 2)))))
        request = Request(groups, isolate=rng.random() < 0.3, same_subtree=subtrees)
        found = search(cloud_of(*providers), request, seconds=60).candidates
        expected = BruteForce(providers, request).by_root()["host"]
        assert {canonical(c.allocations, c.mappings) for c in found} == expected, seed


def test_devices_that_differ_only_in_room_are_not_taken_for_alike(monkeypatch):
    monkeypatch.setattr(combine, "SMALL_ENOUGH_TO_TRY_ALL", 0)
    for sizes, amounts in itertools.product(
        itertools.permutations([3, 4]), itertools.permutations([2, 2, 3])
    ):
        assert len(search(cloud_of(*host_with_devices(sizes)), asking(amounts)).candidates) == 1


def test_trees_take_turns_so_that_a_short_answer_names_many_hosts():
    devices = [provider(f"{host}{i}", host, VGPU=1) for host in "abc" for i in range(4)]
    cloud = cloud_of(*map(provider, "abc"), *devices)
    assert roots(search(cloud, asking([1]), limit=4)) == ["a", "b", "c", "a"]


def test_hosts_can_be_ranked_by_free_memory():
    cloud = cloud_of(*(provider(name, MEMORY_MB=n) for name, n in {"a": 2, "b": 9, "c": 4}.items()))
    request = Request.of({"MEMORY_MB": 3})
    assert roots(search(cloud, request, order=Order.EMPTIEST)) == ["b", "c"]
    assert roots(search(cloud, request, order=Order.FULLEST)) == ["c", "b"]


def test_an_explanation_counts_each_constraint_and_finds_the_nearest_miss():
    cloud = cloud_of(
        provider("off", traits=["DISABLED"], aggregates=["zone"], VCPU=64, MEMORY_MB=9000),
        provider("away", VCPU=64, MEMORY_MB=9000),
        provider("far", aggregates=["zone"], VCPU=1, MEMORY_MB=100),
        provider("near", aggregates=["zone"], VCPU=8, MEMORY_MB=Stock(4096, used=1096)),
    )
    request = Request.of(
        {"VCPU": 4, "MEMORY_MB": 4096},
        member_of=Filter.of(["zone"]),
        root_traits=Filter.of(forbidden=["DISABLED"]),
    )
    why = explain(cloud, request)
    assert why.nearest_miss.name == "near"
    assert why.nearest_miss.shortages == (Shortage("MEMORY_MB", asked=4096, free=3000),)
    assert why.summary == (
        "0 of 4 hosts fit: 1 had DISABLED; 1 outside the asked aggregates; "
        "1 had no room for 4 VCPU; 1 had no room for 4096 MEMORY_MB. "
        "Nearest miss: MEMORY_MB 4096 asked, 3000 free."
    )


def test_an_explanation_names_a_broken_unit_rule():
    why = explain(cloud_of(provider("a", VCPU=Stock(64, max_unit=8))), Request.of({"VCPU": 16}))
    assert "VCPU 16 asked, 64 free, but a claim takes at most 8" in why.summary


def test_an_explanation_sums_groups_that_fit_only_one_at_a_time():
    why = explain(cloud_of(*host_with_devices([1, 1])), asking([1, 1, 1]))
    assert why.nearest_miss.shortages == (Shortage("VGPU", asked=3, free=2),)


def test_how_many_fit_counts_the_scarcest_resource_of_each_host():
    cloud = cloud_of(provider("a", VCPU=8, MEMORY_MB=3000), provider("b", VCPU=5, MEMORY_MB=9000))
    assert how_many_fit(cloud, Request.of({"VCPU": 2, "MEMORY_MB": 1000, "DISK_GB": 0})) == 3 + 2


def test_how_many_fit_counts_shared_storage_once():
    hosts = [provider(name, aggregates=["san"], VCPU=4) for name in "ab"]
    disk = provider("disk", traits=[SHARES_VIA_AGGREGATE], aggregates=["san"], DISK_GB=60)
    request = Request({UNNAMED: Group({"VCPU": 1, "DISK_GB": 10})})
    assert how_many_fit(cloud_of(*hosts, disk), request) == 6
