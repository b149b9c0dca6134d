from django.db.models import Prefetch, QuerySet

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from compute.models import Aggregate, HostMapping
from compute.policies import aggregates as policies
from compute.queries.hosts import identified_by


def every(caller: Caller) -> list[Aggregate]:
    caller.require(policies.LIST)
    return list(_with_hosts().order_by("pk"))


def find(caller: Caller, identifier: str) -> Aggregate:
    caller.require(policies.SHOW)
    return load(identifier)


def load(identifier: str) -> Aggregate:
    """By number or by UUID, for an action that has authorised its caller."""
    aggregate = _with_hosts().filter(identified_by(identifier, "uuid")).first()
    if aggregate is None:
        raise NotFound(f"Aggregate {identifier[:64]} could not be found.")
    return aggregate


def _with_hosts() -> QuerySet[Aggregate]:
    return Aggregate.objects.prefetch_related(Prefetch("hosts", HostMapping.objects.order_by("name")))
