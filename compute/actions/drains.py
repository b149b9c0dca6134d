"""Take a host out of service with its servers moved away, and put it back."""

from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller
from compute.policies import hosts as host_policies
from compute.policies import migrations as policies
from compute.queries import drains, hosts
from compute.store import drains as store
from compute.store.hosts import set_status


def drain(caller: Caller, name: str, reason: str | None = None) -> drains.Progress:
    """Disable the host, and begin to empty it. If that is under way already, this joins it."""
    caller.require(policies.DRAIN)
    return drains.progress_of(store.begin(hosts.named(name), caller, reason))


def cancel(caller: Caller, name: str) -> None:
    """Abort the drain's migrations. The host stays disabled."""
    caller.require(policies.DRAIN)
    if not store.cancel(hosts.mapping_named(name).cell, name):
        raise Conflict(f"Host {name} is not being drained.")


def restore(caller: Caller, name: str) -> None:
    """Cancel any drain, and let the host take servers again. Those that left do not come back."""
    caller.require(policies.DRAIN)
    caller.require(host_policies.UPDATE_SERVICE)
    mapping = hosts.mapping_named(name)
    store.cancel(mapping.cell, name)
    set_status(mapping, disabled=False)
