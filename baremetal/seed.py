"""A local cloud's first nodes."""

from baremetal.actions import nodes, parts
from baremetal.models import Node
from baremetal.states import Power, Provision
from baremetal.store import records
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.policy import SYSTEM

COUNT = 4


def seed() -> None:
    """Simulated nodes in two racks, ready to allocate. Every second one has a GPU."""
    for number in range(1, COUNT + 1):
        name = f"demo-node{number}"
        if Node.objects.filter(name=name).exists():
            continue
        rack = "rack1" if number <= COUNT / 2 else "rack2"
        properties = {"cpus": 16, "cpu_arch": "x86_64", "memory_mb": 65536, "local_gb": 960, "rack": rack}
        given = {"name": name, "driver": "fake-hardware", "resource_class": "demo", "properties": properties}
        traits = [] if number % 2 else ["CUSTOM_GPU"]
        with transaction(CONTROL):
            node = nodes.enrol(
                SYSTEM, given | {"network_interface": "flat"}, traits=traits, state=Provision.AVAILABLE
            )
            parts.create_port(SYSTEM, {"node_uuid": node.uuid, "address": f"02:de:00:00:00:{number:02}"})
            records.write(node, power_state=Power.OFF.value)
