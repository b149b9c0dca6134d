"""How many more hosts a cell could lose."""

import random
from collections import Counter
from functools import cache
from itertools import combinations

import pytest

from cloudsite.core.policy import SYSTEM
from compute.actions.hosts import set_status
from compute.models import HostMapping
from compute.queries import recovery_capacity, restart_needs
from compute.scheduler import losses
from compute.scheduler.losses import LOST, Need
from compute.store.host_networks import LACKS_SECURITY_GROUPS
from compute.store.host_storage import LACKS_SIMULATOR
from placement import service as placement
from tests.kit.compute import compute, root_on_volume
from tests.kit.failures import add_host_with_bmc, kill, recover, recovery_of
from tests.kit.hosts import add_host

CLASSES = ("VCPU", "MEMORY_MB")


def can_stick(rooms, needs, lost):
    """Whether any order of restarts, on any hosts, leaves a server with none. A barred need is one group."""
    moving = [
        kind for kind, need in enumerate(needs) for host in need.servers.elements() if host in (LOST, *lost)
    ]

    @cache
    def stuck(left, placed):
        for kind in set(left):
            need, rest = needs[kind], list(left)
            rest.remove(kind)
            fitting = [
                host
                for host in need.reach.difference(lost)
                if not (need.barred and (need.servers[host] or (kind, host) in placed))
                and all(
                    amount + sum(needs[k].size.get(name, 0) for k, h in placed if h == host)
                    <= rooms[host][name]
                    for name, amount in need.size.items()
                )
            ]
            if not fitting or any(stuck(tuple(rest), tuple(sorted((*placed, (kind, h))))) for h in fitting):
                return True
        return False

    return stuck(tuple(moving), ())


def brute_force(rooms, needs):
    for count in range(len(rooms) + 1):
        if any(can_stick(rooms, needs, lost) for lost in combinations(range(len(rooms)), count)):
            return max(0, count - 1)
    return len(rooms)


def small_cell(seed, kinds):
    dice = random.Random(seed)
    hosts = range(dice.randint(2, 5))
    rooms = [{name: dice.randint(0, 14) for name in CLASSES} for _ in hosts]
    needs = []
    for _ in range(kinds):
        size = {name: dice.randint(1, 4) for name in dice.choice((CLASSES, CLASSES, CLASSES[:1]))}
        reach = frozenset(host for host in hosts if dice.random() < 0.9)
        homes = dice.choices([LOST, *hosts, *hosts], k=dice.randint(1, 6 // kinds))
        is_group = kinds > 1 and dice.random() < 0.3
        needs.append(Need(size, reach, Counter(homes), barred=len(homes) - 1 if is_group else 0))
    return rooms, needs


@pytest.mark.parametrize("effort", [losses.EFFORT, 1])
def test_it_never_claims_more_than_brute_force_finds_and_seldom_less(monkeypatch, effort):
    monkeypatch.setattr(losses, "EFFORT", effort)
    cases = [small_cell(seed, kinds=2 + seed % 2) for seed in range(300)]
    short = Counter(brute_force(*case) - losses.tolerance(*case).hosts for case in cases)
    assert min(short) == 0 and short[0] > 0.7 * len(cases), short


def test_it_is_exact_for_servers_of_one_size():
    for seed in range(300):
        case = small_cell(seed, kinds=1)
        assert losses.tolerance(*case).hosts == brute_force(*case), seed


def capacity(cell="cell1"):
    (found,) = recovery_capacity.by_cell(SYSTEM, cell)
    return found


def verdict():
    found = capacity()
    return found.can_lose, found.limit and found.limit.cause


def test_the_figure_is_what_real_recoveries_then_manage(admin, no_waiting, boot_on, monkeypatch):
    """Each host has room for three, and holds one. Force-downs keep the one-third rule out of it."""
    monkeypatch.setattr(restart_needs, "READ_AT_ONCE", 2)
    hosts = [add_host_with_bmc(f"host{number}", memory_mb=7168) for number in range(6)]
    assert verdict() == (6, None)
    for host in hosts:
        boot_on(host, flavorRef="2")
    (shown,) = admin.get("/cloudsite/v1/recovery-capacity?cell=cell1", status=200).json()["cells"]
    assert (shown["can_lose"], shown["can_lose_at_once"], shown["protected_servers"]) == (4, 2, 6)
    assert shown["limit"]["cause"] == "MEMORY_MB" and "(m1.small)" in shown["limit"]["detail"]
    for lost, host in enumerate(hosts[:5], 1):
        set_status(SYSTEM, HostMapping.objects.get(name=host.name), forced_down=True)
        kill(host)
        assert (capacity().can_lose, capacity().awaiting_restart > 0) == (max(0, 4 - lost), True)
        recover()
        assert recovery_of(host).status == ("done" if lost <= 4 else "waiting")


def test_unprotected_servers_only_take_room_and_a_disabled_host_gives_none(cell, boot_on):
    boot_on(cell[0], {})
    assert verdict() == (3, None)
    boot_on(cell[0])
    assert verdict() == (2, "hosts")
    set_status(SYSTEM, HostMapping.objects.get(name="host2"), disabled=True)
    assert verdict() == (1, "hosts")


def test_a_server_is_held_to_its_zone(admin, cell, boot_on):
    api = compute(admin)
    zone = api.post("/os-aggregates", {"aggregate": {"name": "a", "availability_zone": "a"}}).json()
    for host in cell[:2]:
        api.post(f"/os-aggregates/{zone['aggregate']['id']}/action", {"add_host": {"host": host.name}})
    boot_on(cell[0], availability_zone="a")
    assert verdict() == (1, "hosts")


def test_a_disk_on_shared_storage_stays_there(cloud, boot_on):
    hosts = [add_host_with_bmc(f"host{n}", storage_id=name) for n, name in enumerate(("nfs", "nfs", None))]
    boot_on(hosts[0], {})
    assert verdict() == (1, "hosts")


@pytest.mark.parametrize("lack", [LACKS_SIMULATOR, LACKS_SECURITY_GROUPS])
def test_a_host_must_reach_its_volumes_and_carry_its_ports(cell, boot_on, storage, image, lack):
    boot_on(cell[0], {}, **root_on_volume(image))
    placement.change_traits(str(cell[1].uuid), add=[lack])
    assert verdict() == (1, "hosts")


def test_members_of_an_anti_affinity_group_need_a_host_each(admin, cell, boot_on):
    body = {"server_group": {"name": "apart", "policy": "anti-affinity"}}
    group = compute(admin).post("/os-server-groups", body).json()["server_group"]["id"]
    for left, host in zip((2, 1, 0), cell, strict=True):
        boot_on(host, hints={"group": group})
        assert capacity().can_lose == left
    assert verdict() == (0, "anti_affinity")


def test_a_large_cells_answer_is_kept_but_not_through_an_outage(fragile_cloud, boot_on, monkeypatch):
    host = add_host("large", "cell2")
    monkeypatch.setattr(recovery_capacity, "_kept", {})
    monkeypatch.setattr(recovery_capacity, "FRESH_UP_TO", 0)
    monkeypatch.setattr(recovery_capacity, "SECONDS_KEPT_PER_ROW", 0)
    capacity("cell2")
    boot_on(host)
    monkeypatch.setattr(recovery_capacity, "SECONDS_KEPT_PER_ROW", 600)
    kept = capacity("cell2")
    boot_on(host)
    assert (capacity("cell2"), kept.protected_servers) == (kept, 1)
    with fragile_cloud.outage("cell2", "frozen"):
        assert capacity("cell2").can_lose is None
