"""Short ways to set a cloud up through the in-process interface."""

from uuid import uuid4

from django.db.models import Sum

from placement import service
from placement.models import Inventory
from placement.service import Claim, Owner, Stock

OWNER = Owner("project", "user", "INSTANCE")


def new_uuid():
    return str(uuid4())


def host(parent=None, traits=(), aggregates=(), **stock):
    uuid = new_uuid()
    stock = {name: held if isinstance(held, Stock) else Stock(held) for name, held in stock.items()}
    service.ensure_provider(uuid, uuid, stock, traits=traits, aggregates=aggregates, parent=parent)
    return uuid


def consumer(provider, **resources):
    uuid = new_uuid()
    service.claim(Claim(uuid, {provider: resources}, OWNER))
    return uuid


def used(provider, resource_class="VCPU"):
    return service.cloud().provider(provider).stock[resource_class].used


def assert_books_balance():
    rows = Inventory.objects.annotate(held=Sum("allocations__amount", default=0))
    assert [row.used for row in rows] == [row.held for row in rows]


def claim_body(allocations, **fields):
    """The body of `PUT /allocations/{uuid}` at the newest version, for a new consumer."""
    return {
        "allocations": {uuid: {"resources": asked} for uuid, asked in allocations.items()},
        "project_id": OWNER.project_id,
        "user_id": OWNER.user_id,
        "consumer_type": OWNER.consumer_type,
        "consumer_generation": None,
        **fields,
    }
