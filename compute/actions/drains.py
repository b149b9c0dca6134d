"""Take a host out of service with its servers moved away, and put it back."""

from cloudsite.core.errors import Conflict
from cloudsite.core.operations.models import Operation
from cloudsite.core.policy import Caller
from compute.host_states import HostState
from compute.policies import hosts as host_policies
from compute.policies import migrations as policies
from compute.queries import drains, hosts
from compute.store import drains as store
from compute.store import protection
from compute.store.hosts import set_status
from compute.workflows.host_restore import RestoreHost


def drain(caller: Caller, name: str, reason: str | None = None) -> drains.Progress:
    """Disable the host, and begin to empty it. If that is under way already, this joins it."""
    caller.require(policies.DRAIN)
    return drains.progress_of(store.begin(hosts.named(name), caller, reason))


def cancel(caller: Caller, name: str) -> None:
    """Abort the drain's migrations. The host stays disabled."""
    caller.require(policies.DRAIN)
    if not store.cancel(hosts.mapping_named(name).cell, name):
        raise Conflict(f"Host {name} is not being drained.")


def restore(caller: Caller, name: str) -> Operation | None:
    """Cancel any drain, and let the host take servers again. Those that left do not come back.

    A fenced host is first powered on and rid of its stale guests, by the operation that this returns.
    """
    caller.require(policies.DRAIN)
    caller.require(host_policies.UPDATE_SERVICE)
    mapping = hosts.mapping_named(name)
    host = hosts.load(mapping)
    if host.state is HostState.FENCING:
        raise Conflict(f"Host {name} is being fenced. Restore it when that has ended.")
    store.cancel(mapping.cell, name)
    if host.state is HostState.FENCED and protection.is_available():
        return RestoreHost.start_on(host)
    set_status(mapping, disabled=False)
    return None
