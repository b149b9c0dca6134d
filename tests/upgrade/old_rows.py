"""Rows in the shapes that the data migrations convert, for the in-process cloud."""

import uuid

from django.utils import timezone

from cloudsite.network import seed
from cloudsite.network.models import Network, Port
from cloudsite.network.store import ports
from compute.models import InstanceMapping, Server
from placement.models import Consumer
from placement.store import sql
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


def port_of_release_1(host):
    """Its binding is in its own row, and it has none in the table."""
    port = Port.objects.create(network=Network.objects.first() or seed.seed(), mac_address=ports.new_mac())
    sql.run(
        "UPDATE network_port SET host = %s, vnic_type = 'direct', profile = %s WHERE id = %s",
        [host, '{"b": 1, "a": 2}', port.id],
    )
    return port
