"""The flavors and simulated hosts of a new local cloud. Both are safe to repeat."""

from cloudsite.core.policy import SYSTEM
from compute.actions import hosts
from compute.models import Flavor

FLAVORS = [
    # id, name, vCPUs, RAM in MiB, disk in GB
    ("1", "m1.tiny", 1, 512, 1),
    ("2", "m1.small", 1, 2048, 20),
    ("3", "m1.medium", 2, 4096, 40),
    ("4", "m1.large", 4, 8192, 80),
]


def seed_flavors() -> None:
    flavors = (
        Flavor(flavorid=flavorid, name=name, vcpus=vcpus, memory_mb=memory_mb, root_gb=root_gb)
        for flavorid, name, vcpus, memory_mb, root_gb in FLAVORS
    )
    Flavor.objects.bulk_create(flavors, ignore_conflicts=True)


def seed_hosts(cell: str, count: int) -> None:
    hosts.add_hosts(SYSTEM, cell, [hosts.NewHost(f"{cell}-host{number}") for number in range(1, count + 1)])
