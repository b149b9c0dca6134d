import pytest

from cloudsite.core.db import cells, using_cell
from cloudsite.core.db.models import Cell
from cloudsite.network.models import PortBinding
from compute.models import MigrationType
from compute.store import moves
from compute.store.migrations import create_migration
from compute.workflows import destinations
from compute.workflows.destinations import DestinationRequest, NoDestination
from placement import service as placement
from tests.kit.compute import record


@pytest.fixture
def migration(admin, boot):
    server = record(boot(admin, host="cell1-host1"))
    with using_cell("cell1"):
        return create_migration(admin.caller, server, MigrationType.COLD)


def claimed(consumer, hosts):
    held = placement.holding(str(consumer)).allocations
    return {name: held[str(host.uuid)]["VCPU"] for name, host in hosts.items() if str(host.uuid) in held}


def bindings():
    return dict(PortBinding.objects.values_list("host", "active"))


def test_the_migration_holds_the_source_until_the_move_is_settled(migration, hosts):
    assert (
        destinations.claim(migration, DestinationRequest())
        == destinations.claim(migration, DestinationRequest())
        == "cell1-host2"
    )
    assert claimed(migration.uuid, hosts) == {"cell1-host1": 1}
    assert claimed(migration.server_id, hosts) == {"cell1-host2": 1}
    assert bindings() == {"cell1-host1": True, "cell1-host2": False}

    assert moves.settle(migration)
    assert not moves.roll_back(migration)
    assert claimed(migration.uuid, hosts) == {}
    assert claimed(migration.server_id, hosts) == {"cell1-host2": 1}
    assert bindings() == {"cell1-host2": True}


@pytest.mark.parametrize("wish", [DestinationRequest(), DestinationRequest("cell1-host1", may_stay=True)])
def test_a_move_can_be_rolled_back_after_the_switch(migration, hosts, wish):
    destinations.claim(migration, wish)
    moves.switch(migration)
    assert moves.roll_back(migration)
    assert claimed(migration.uuid, hosts) == {}
    assert claimed(migration.server_id, hosts) == {"cell1-host1": 1}
    assert bindings() == {"cell1-host1": True}


def test_a_worker_that_wakes_after_the_roll_back_claims_nothing(migration, hosts):
    moves.roll_back(migration)
    with pytest.raises(NoDestination):
        destinations.claim(migration, DestinationRequest())
    assert claimed(migration.server_id, hosts) == {"cell1-host1": 1}


def test_a_roll_back_does_not_bring_back_a_claim_that_was_released(migration, hosts):
    destinations.claim(migration, DestinationRequest())
    placement.release(str(migration.server_id))
    moves.roll_back(migration)
    assert claimed(migration.server_id, hosts) == claimed(migration.uuid, hosts) == {}


def test_a_server_can_move_within_a_disabled_cell(migration):
    Cell.objects.filter(name="cell1").update(disabled=True)
    cells.refresh()
    assert destinations.claim(migration, DestinationRequest()) == "cell1-host2"
