"""Rows in the shapes that the data migrations convert, for the in-process cloud."""

import uuid

from django.utils import timezone

from compute.models import InstanceMapping, Server
from placement.models import Consumer
from tests.placement import building


def unmarked_server(cell="cell1", state="active", task=None):
    """A server whose mapping has a null `queued_for_delete`. With no `state`, its row was purged."""
    whose = {"uuid": uuid.uuid4(), "project_id": "project", "user_id": "user"}
    if state:
        Server.objects.using(cell).create(**whose, flavor={}, state=state, task=task)
    InstanceMapping.objects.create(
        **whose, cell=cell, vcpus=1, memory_mb=512, queued_for_delete=None, created_at=timezone.now()
    )
    return whose["uuid"]


def marked(server):
    return InstanceMapping.objects.get(pk=server).queued_for_delete


def recordless_consumers(count):
    provider = building.host(VCPU=1000)
    consumers = [building.consumer(provider, VCPU=1) for _ in range(count)]
    Consumer.objects.filter(pk__in=consumers).delete()
    return consumers
