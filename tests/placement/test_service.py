import pytest

from cloudsite.core.db import CONTROL, transaction
from placement import service
from placement.models import Allocation, Consumer
from placement.service import Claim, DoesNotFit, Filter, GenerationConflict, Request, Stock
from tests.placement.building import OWNER, assert_books_balance, consumer, host, new_uuid, used


@pytest.fixture(autouse=True)
def balanced(either_database):
    yield
    assert_books_balance()


def found(request, limit=9):
    return [candidate.tree.root.uuid for candidate in service.find_hosts(request, limit=limit)]


def test_the_emptiest_hosts_come_first_and_a_claim_reorders_them():
    small, large, medium = (host(MEMORY_MB=size) for size in (1000, 3000, 2000))
    request = Request.of({"MEMORY_MB": 600})
    assert found(request, limit=2) == [large, medium]
    consumer(large, MEMORY_MB=2200)
    assert found(request) == [medium, small, large]
    assert service.how_many_fit([request]) == [1 + 1 + 3]


def test_a_search_honours_traits_aggregates_and_named_hosts():
    zone = new_uuid()
    gold, zoned = host(VCPU=1, traits=["CUSTOM_GOLD"]), host(VCPU=1, aggregates=[zone])
    one = {"VCPU": 1}
    assert found(Request.of(one, traits=Filter.of(["CUSTOM_GOLD"]))) == [gold]
    assert found(Request.of(one, member_of=Filter.of([zone]))) == [zoned]
    assert found(Request.of(one, only=[zoned])) == found(Request.of(one, exclude=[gold])) == [zoned]
    service.change_traits(gold, remove=["CUSTOM_GOLD"])
    service.change_aggregates(zoned, remove=[zone])
    assert found(Request.of(one, member_of=Filter.of([zone]))) == []
    assert (
        "2 lacked CUSTOM_GOLD" in service.explain(Request.of(one, traits=Filter.of(["CUSTOM_GOLD"]))).summary
    )


def test_ensuring_a_provider_again_keeps_what_an_operator_added():
    uuid = host(VCPU=4, CUSTOM_FPGA=1, traits=["CUSTOM_GOLD"])
    consumer(uuid, VCPU=2)
    service.ensure_provider(uuid, uuid, {"VCPU": Stock(8)})
    provider = service.cloud().provider(uuid)
    assert provider.stock == {"VCPU": Stock(8, used=2), "CUSTOM_FPGA": Stock(1)}
    assert provider.traits == {"CUSTOM_GOLD"}


def test_a_provider_is_deleted_with_its_children_or_not_at_all():
    root = host(VCPU=1)
    idle, busy = host(root, VGPU=1), host(root, VGPU=1)
    holder = consumer(busy, VGPU=1)
    with pytest.raises(service.ProviderInUse):
        service.delete_provider(root)
    assert service.cloud().provider(idle)
    assert service.release(holder) and not service.release(holder)
    service.delete_provider(root)
    service.delete_provider(root)
    assert not service.cloud().tree_of


def test_a_refused_claim_leaves_nothing_and_the_transaction_goes_on():
    full, roomy, server = host(VCPU=1), host(VCPU=4), new_uuid()
    before = service.cloud().provider(full).generation
    with transaction(CONTROL):
        with pytest.raises(DoesNotFit):
            service.claim(Claim(server, {full: {"VCPU": 2}}, OWNER))
        assert not Consumer.objects.exists()
        service.claim(Claim(server, {roomy: {"VCPU": 2}}, OWNER))
    assert service.holding(server).generation == 1
    assert service.cloud().provider(full).generation == before


def test_a_claim_is_rolled_back_with_its_callers_transaction():
    uuid = host(VCPU=4)
    assert used(uuid) == 0
    with pytest.raises(ZeroDivisionError), transaction(CONTROL):  # noqa: PT012
        consumer(uuid, VCPU=3)
        assert used(uuid) == 3
        raise ZeroDivisionError
    assert used(uuid) == 0


def test_several_consumers_are_written_all_or_not_at_all():
    uuid = host(VCPU=3)
    with pytest.raises(DoesNotFit):
        service.claim(*(Claim(new_uuid(), {uuid: {"VCPU": 2}}, OWNER) for _ in range(2)))
    assert not Allocation.objects.exists()


@pytest.mark.parametrize("stale", [None, 0, 2])
def test_a_write_with_the_wrong_generation_is_refused(stale):
    uuid = host(VCPU=4)
    server = consumer(uuid, VCPU=1)
    with pytest.raises(GenerationConflict):
        service.claim(Claim(server, {uuid: {"VCPU": 2}}, OWNER, stale))
    assert service.holding(server).generation == 1


def test_allocations_without_a_record_are_read_and_a_write_makes_the_record():
    uuid = host(VCPU=4)
    server = consumer(uuid, VCPU=1)
    Consumer.objects.all().delete()
    held = service.holdings_of([server])[server]
    assert (held.allocations, held.owner, held.generation) == ({uuid: {"VCPU": 1}}, None, None)
    service.amend(server, OWNER, add={uuid: {"VCPU": 2}})
    held = service.holding(server)
    assert (held.allocations, held.owner, held.generation) == ({uuid: {"VCPU": 3}}, OWNER, 1)


def test_a_change_that_makes_nothing_worse_is_allowed_on_an_overfull_host():
    uuid = host(VCPU=Stock(4, allocation_ratio=4))
    server = consumer(uuid, VCPU=12)
    service.ensure_provider(uuid, uuid, {"VCPU": Stock(4, max_unit=4)})
    service.amend(server, OWNER, remove={uuid: {"VCPU": 2}})
    assert used(uuid) == 10
    with pytest.raises(DoesNotFit):
        service.amend(server, OWNER, add={uuid: {"VCPU": 1}})
    service.move(
        server, new_uuid(), OWNER, source={uuid: {"VCPU": 10}}, destination={host(VCPU=10): {"VCPU": 10}}
    )


class TestMoving:
    @pytest.fixture(autouse=True)
    def moving(self, either_database):
        self.old, self.new, self.nic = host(VCPU=2), host(VCPU=2), host(SRIOV_NET_VF=1)
        self.source, self.destination = {self.old: {"VCPU": 2}}, {self.new: {"VCPU": 2}}
        self.port = {self.nic: {"SRIOV_NET_VF": 1}}
        self.server, self.migration = consumer(self.old, VCPU=2), new_uuid()
        service.amend(self.server, OWNER, add=self.port)

    def move(self):
        service.move(self.server, self.migration, OWNER, source=self.source, destination=self.destination)

    def undo(self):
        service.undo_move(self.server, self.migration, OWNER, destination=self.destination)

    def test_a_move_holds_both_hosts_and_keeps_another_services_resources(self):
        self.move()
        self.move()
        assert service.holding(self.server).allocations == self.destination | self.port
        assert service.consumers_on(self.old) == {self.migration: {"VCPU": 2}}
        assert service.holding(self.migration).owner.consumer_type == "MIGRATION"

    def test_undoing_a_move_puts_everything_back(self):
        self.move()
        self.undo()
        self.undo()
        assert service.holding(self.server).allocations == self.source | self.port
        assert service.holdings_of([self.migration]) == {}

    def test_a_full_destination_changes_nothing(self):
        consumer(self.new, VCPU=1)
        with pytest.raises(DoesNotFit):
            self.move()
        assert service.consumers_on(self.old) == {self.server: {"VCPU": 2}}

    def test_a_released_server_is_neither_brought_back_nor_moved(self):
        self.move()
        service.release(self.server)
        self.undo()
        with pytest.raises(service.NothingToMove):
            self.move()
        assert not Allocation.objects.exists() and not Consumer.objects.exists()
