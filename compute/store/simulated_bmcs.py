"""In a local cloud every simulated host gets a simulated BMC, once: one that is taken away stays away."""

from uuid import UUID

from cloudsite.core.db import transaction
from cloudsite.core.options import Option
from compute.models import Host, HostMapping
from compute.store import bmcs, protection
from compute.store.drivers import SIMULATOR

SIMULATE = Option(
    "simulate_bmcs", False, "Link each new simulated host to a simulated BMC of its own. `up` sets it."
)
_KIND = "baremetal.simulate_host_bmcs"
_BATCH = 500


def is_on() -> bool:
    return SIMULATE.value and protection.is_available()


def fit(hosts: list[Host]) -> None:
    """For hosts of one cell. Their mappings are marked last, so a repeat finishes what a crash left."""
    simulated = [host for host in hosts if host.driver == SIMULATOR] if is_on() else []
    for start in range(0, len(simulated), _BATCH):
        batch = {host.uuid: host for host in simulated[start : start + _BATCH]}
        never_linked = HostMapping.objects.filter(uuid__in=batch, has_node=None)
        if due := [batch[uuid] for uuid in never_linked.values_list("uuid", flat=True)]:
            _fit(due)


def _fit(hosts: list[Host]) -> None:
    cell = hosts[0].cell
    nodes = bmcs.run(_KIND, cell, {"hosts": {str(host.uuid): host.name for host in hosts}})["nodes"]
    fitted = [host for host in hosts if str(host.uuid) in nodes]
    with transaction(cell):
        for host in fitted:
            node, host.node_name = nodes[str(host.uuid)]
            host.node_uuid = UUID(node)
            Host.objects.filter(pk=host.pk).update(node_uuid=host.node_uuid, node_name=host.node_name)
    HostMapping.objects.filter(uuid__in=[host.uuid for host in fitted]).update(has_node=True)
