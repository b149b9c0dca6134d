"""Which storage back ends a host reaches, as traits for the scheduler.

A real host has a trait for each real back end whose check it has passed. A simulated host has none, so it
is never given a real volume. The simulator's volumes go the other way: real hosts say that they lack them.
"""

import re
from collections.abc import Collection, Iterable

from cloudsite.volumes import service as volumes
from compute.models import Host, HostMapping
from compute.store.drivers import is_real
from compute.store.inventory_lock import changing_inventory
from placement import service as placement

REACHES = "CUSTOM_STORAGE_"
"""How the trait begins, for each real back end that the host has passed the check of."""
LACKS_SIMULATOR = "CUSTOM_LACKS_SIMULATED_STORAGE"
"""It runs real guests. A host has it only once it has been watched, so its own row has the last word."""
IS_REAL = "A real guest cannot use a simulated volume."

_REACHES_ONE = re.compile(REACHES + "[0-9A-F]{32}")


def trait_of(backend: volumes.Backend) -> str:
    """By id, so that no check counts for a later back end of the same name."""
    return REACHES + backend.id.hex.upper()


def reaches(host: Host, backend: volumes.Backend) -> bool:
    if backend.is_simulated or not is_real(host):
        return backend.is_simulated and not is_real(host)
    provider = placement.cloud().provider(str(host.uuid))
    return provider is not None and trait_of(backend) in provider.traits


def record(host: Host, backend: volumes.Backend, problem: str) -> None:
    """The outcome of a check, unless the host has been removed meanwhile."""
    with changing_inventory():
        if HostMapping.objects.filter(uuid=host.uuid).exists():
            volumes.record_host_check(backend, host.uuid, host.name, problem)
            _publish(host)


def follow(hosts: Collection[Host], backends: Iterable[volumes.Backend]) -> None:
    """Record that these real hosts lack each simulator, which takes no check, and mend their traits."""
    checks = volumes.host_checks([host.uuid for host in hosts])
    known = {(each.host_id, each.backend_id) for each in checks}
    simulated = [each for each in backends if each.is_simulated]
    cloud = placement.cloud()
    for host in hosts:
        for backend in simulated:
            if (host.uuid, backend.pk) not in known:
                record(host, backend, IS_REAL)
        provider = cloud.provider(str(host.uuid))
        if provider and _ours(provider.traits) != _traits(c for c in checks if c.host_id == host.uuid):
            with changing_inventory():
                _publish(host)


def _publish(host: Host) -> None:
    wanted = _traits(volumes.host_checks([host.uuid]))
    provider = placement.cloud().provider(str(host.uuid))
    if provider and (held := _ours(provider.traits)) != wanted:
        placement.change_traits(str(host.uuid), add=wanted, remove=held - wanted)


def _traits(checks: Iterable[volumes.HostCheck]) -> set[str]:
    return {
        LACKS_SIMULATOR if each.backend.is_simulated else trait_of(each.backend)
        for each in checks
        if each.backend.is_simulated or not each.problem
    }


def _ours(traits: Iterable[str]) -> set[str]:
    """An operator's own CUSTOM_STORAGE_SSD is not."""
    return {name for name in traits if name == LACKS_SIMULATOR or _REACHES_ONE.fullmatch(name)}
