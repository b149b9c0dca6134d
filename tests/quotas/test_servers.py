import threading
from collections import Counter
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from compute.actions import boot as booting
from compute.models import Action, InstanceMapping, Quota
from compute.store import quotas
from compute.store.servers import update_server
from compute.workflows import purge
from compute.workflows.deletion import RECLAIM_INTERVAL
from placement import service as placement
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.operations import reconcile, run_operations
from tests.kit.waiting import race
from tests.network.building import Neutron


def allow(person, user_id="", **limits):
    for name, limit in limits.items():
        Quota.objects.create(project_id=person.project_id, user_id=user_id, resource=name, limit=limit)


@pytest.fixture
def soft_delete(set_option):
    set_option(RECLAIM_INTERVAL, 3600)


def claimed(servers):
    return [server for server in servers if placement.holding(server).allocations]


def test_booting_and_soft_deleting_20_times_holds_no_more_than_the_quota(soft_delete, member, boot):
    allow(member, instances=2)
    servers = []
    for _ in range(20):
        servers.append(boot(member))
        delete(member, servers[-1])
    assert claimed(servers) == servers[-2:]
    for server in servers[-2:]:
        act(member, server, "restore")
        assert show(member, server)["status"] == "ACTIVE"
    check_books()


def test_a_users_cores_bound_it_too_even_before_the_delete_has_run(soft_delete, member, boot):
    allow(member, member.user_id, cores=1)
    first = boot(member)
    delete(member, first, run=False)
    second = boot(member)
    assert claimed([first, second]) == [second]
    check_books()


def test_what_an_older_release_soft_deleted_keeps_its_whole_interval(soft_delete, member, boot):
    allow(member, instances=1)
    old = boot(member)
    delete(member, old)
    update_server(record(old), yields_quota=None)
    boot(member)
    assert show(member, old)["status"] == "SOFT_DELETED"


def test_boots_wait_for_deletes_that_have_fallen_behind(member, boot, order, monkeypatch):
    monkeypatch.setattr(quotas, "LEAVING_ALLOWED", 0)
    allow(member, instances=1)
    for _ in range(3):
        delete(member, boot(member, run=False), run=False)
    assert "still being deleted" in compute(member).post("/servers", order(), status=403).text
    run_operations()
    boot(member)


def test_racing_boots_each_get_at_least_their_minimum(member, hosts, order, monkeypatch):
    """All four have counted room for two before any takes it."""
    counted, count = threading.Barrier(4), booting._Boot._count

    def count_together(self):
        found = count(self)
        if not vars(self).setdefault("has_counted", False):
            self.has_counted = True
            counted.wait(30)
        return found

    monkeypatch.setattr(booting._Boot, "_count", count_together)
    allow(member, instances=7)
    bodies = (order(name=str(number), min_count=1, max_count=2) for number in range(4))
    answers = race(*(partial(compute(member).post, "/servers", body) for body in bodies))
    assert [answer.status_code for answer in answers] == [202] * 4
    made = Counter(record(each.uuid).reservation_id for each in InstanceMapping.objects.all())
    assert sorted(made.values()) == [1, 2, 2, 2]


def test_a_boot_takes_what_its_group_has_room_for(member, hosts, order):
    allow(member, server_group_members=3)
    wanted = {"server_group": {"name": "g", "policy": "soft-affinity"}}
    group = compute(member).post("/os-server-groups", wanted, status=200).json()["server_group"]["id"]
    body = order(min_count=1, max_count=2) | {"os:scheduler_hints": {"group": group}}
    for status in (202, 202, 403):
        compute(member).post("/servers", body, status=status)
    assert InstanceMapping.objects.count() == 3


def test_a_boot_takes_what_its_subnet_has_addresses_for(member, hosts, order):
    subnet = Neutron(member).subnet(allocation_pools=[{"start": "192.168.0.5", "end": "192.168.0.7"}])
    body = order(min_count=1, max_count=2, networks=[{"uuid": subnet["network_id"]}])
    for status in (202, 202, 409):
        compute(member).post("/servers", body, status=status)
    assert InstanceMapping.objects.count() == 3


def test_hard_reboots_do_not_pile_up_and_a_delete_still_gets_through(member, boot):
    server = boot(member)
    for status in [202] * 10 + [409]:
        act(member, server, "reboot", {"type": "HARD"}, status=status, run=False)
    delete(member, server)
    check_books()


def test_only_the_newest_of_a_servers_old_actions_are_kept(member, boot, monkeypatch):
    monkeypatch.setattr(purge, "OLD_ACTIONS_KEPT", 2)
    server = boot(member)
    log = Action.objects.using(record(server).cell).order_by("pk")
    for name in ("stop", "start", "stop"):
        act(member, server, f"os-{name}")
    log.update(started_at=timezone.now() - timedelta(days=100))
    for name in ("lock", "unlock", "lock"):
        act(member, server, name)
    reconcile(purge.PurgeCell, record(server).cell)
    assert [action.name for action in log.all()] == ["start", "stop", "lock", "unlock", "lock"]
