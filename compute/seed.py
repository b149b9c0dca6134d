"""The flavors, hosts and real storage of a new local cloud. Each function is safe to repeat."""

import itertools
import uuid
from collections.abc import Iterable

from cloudsite.core.policy import SYSTEM
from cloudsite.volumes import service as volumes
from compute.actions import hosts, storage
from compute.models import Flavor, Host
from compute.queries.hosts import in_cell
from compute.store import simulated_bmcs
from compute.store.drivers import LIBVIRT
from compute.store.flavors import create_missing
from compute.store.hosts import NewHost

FLAVORS = [
    # id, name, vCPUs, RAM in MiB, disk in GB
    ("1", "m1.tiny", 1, 512, 1),
    ("2", "m1.small", 1, 2048, 20),
    ("3", "m1.medium", 2, 4096, 40),
    ("4", "m1.large", 4, 8192, 80),
]
XLARGE = ("5", "m1.xlarge", 8, 16384, 160)


def seed_flavors(wanted: Iterable[tuple[str, str, int, int, int]] = FLAVORS) -> None:
    """Add those whose names are free. One whose id is taken gets a UUID."""
    taken = set(Flavor.objects.values_list("flavorid", flat=True))
    create_missing(
        Flavor(
            flavorid=str(uuid.uuid4()) if flavorid in taken else flavorid,
            name=name,
            vcpus=vcpus,
            memory_mb=memory_mb,
            root_gb=root_gb,
        )
        for flavorid, name, vcpus, memory_mb, root_gb in wanted
    )


def seed_hosts(cell: str, count: int) -> None:
    hosts.add_hosts(SYSTEM, cell, [NewHost(f"{cell}-host{number}") for number in range(1, count + 1)])


def seed_bmcs(cell: str) -> None:
    """For hosts that an earlier release made. A new one gets its own."""
    simulated_bmcs.fit(in_cell(cell))


def seed_real_host(cell: str, uri: str, *, allow_unprotected: bool = False) -> Host:
    """One that the cell has already is not checked again, so that the cloud starts while it is down."""
    known = in_cell(cell)
    if same := next((host for host in known if host.driver == LIBVIRT and host.uri == uri), None):
        return (
            hosts.change_host(SYSTEM, same.name, {"allows_unprotected": True}) if allow_unprotected else same
        )
    taken = {host.name for host in known}
    name = next(name for number in itertools.count(1) if (name := f"{cell}-host{number}") not in taken)
    new = NewHost(name, LIBVIRT, uri, allows_unprotected=allow_unprotected)
    return hosts.add_hosts(SYSTEM, cell, [new])[0]


def needs_storage() -> bool:
    return all(each.is_simulated for each in volumes.every_backend(SYSTEM))


def seed_directory(path: str) -> None:
    """Raises `Conflict`, with the cause, if no host can use it. No worker runs yet."""
    storage.add(SYSTEM, "local", volumes.directory_access(path), "nova", volumes.Runner(on_workers=False))
