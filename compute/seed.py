"""The flavors and hosts of a new local cloud. Each function is safe to repeat."""

import itertools

from cloudsite.core.policy import SYSTEM
from compute.actions import hosts
from compute.models import Flavor, Host
from compute.store.drivers import LIBVIRT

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


def seed_real_host(cell: str, uri: str) -> Host:
    """One that the cell has already is not checked again, so that the cloud starts while it is down."""
    known = {host.uri: host for host in Host.objects.using(cell).filter(driver=LIBVIRT)}
    if uri in known:
        return known[uri]
    taken = set(Host.objects.using(cell).values_list("name", flat=True))
    name = next(name for number in itertools.count(1) if (name := f"{cell}-host{number}") not in taken)
    return hosts.add_hosts(SYSTEM, cell, [hosts.NewHost(name, LIBVIRT, uri)])[0]
