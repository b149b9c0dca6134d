from cloudsite.core.policy import SYSTEM
from migrations_plan.actions import backfills
from migrations_plan.store.backfills import CHUNK
from placement.actions.allocations import delete_allocations
from placement.models import Consumer
from tests.kit.crashes import scenario
from tests.upgrade.old_rows import recordless_consumers


@scenario("upgrade.backfill")
def backfill(set_option):
    set_option(CHUNK, 2)
    consumers = recordless_consumers(5)
    backfills.start(SYSTEM, "create_incomplete_consumers")
    yield
    assert Consumer.objects.filter(pk__in=consumers).count() == 5
    for consumer in consumers:
        delete_allocations(SYSTEM, consumer)
