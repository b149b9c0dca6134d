"""Add, check, change and remove back ends, as far as the workers are concerned. Compute asks the hosts."""

from dataclasses import replace

from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.actions import storage_input
from cloudsite.volumes.actions.orders import SINCE_RELEASE
from cloudsite.volumes.drivers.protocol import Access, CephAccess, DirectoryAccess
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Backend
from cloudsite.volumes.store import backends, simulator, storage
from cloudsite.volumes.workflows.backends import Check, Sweep
from cloudsite.volumes.workflows.waiting import Runner


def ceph_access(monitors: str, pool: str, user: str | None, keyring: bytes) -> CephAccess:
    addresses, pool = storage_input.monitors(monitors), storage_input.ceph_name(pool, "pool")
    return CephAccess(addresses, pool, *storage_input.user_and_key(keyring, user))


def directory_access(path: str) -> DirectoryAccess:
    return DirectoryAccess(storage_input.directory(path))


def add_backend(caller: Caller, name: str, access: Access, zone: str, runner: Runner) -> Backend:
    """It is recorded once a worker has used it, and is disabled until its hosts have been checked."""
    caller.require(policies.MANAGE_STORAGE)
    members.require_final(SINCE_RELEASE, "Block storage")
    new = Backend(name=storage_input.backend_name(name), zone=storage_input.zone(zone))
    storage.require_unique(new, access)
    return storage.add(new, access, Check.try_out(new, access, runner, is_new=True))


def check_backend(caller: Caller, backend: Backend, runner: Runner) -> str:
    """Returns what is wrong with it, if anything."""
    caller.require(policies.MANAGE_STORAGE)
    problem = Check.thoroughly(backend, runner)
    backend.refresh_from_db()
    return problem


def change_access(
    caller: Caller,
    backend: Backend,
    runner: Runner,
    *,
    monitors: str | None = None,
    user: str | None = None,
    keyring: bytes | None = None,
    directory: str | None = None,
) -> None:
    """To the same data. The old access stays unless a worker gets in with the new."""
    caller.require(policies.MANAGE_STORAGE)
    access = backends.access_of(backend)
    if isinstance(access, CephAccess) and directory is None:
        if monitors is not None:
            access = replace(access, monitors=storage_input.monitors(monitors))
        if keyring is not None:
            user, key = storage_input.user_and_key(keyring, user or access.user)
            access = replace(access, user=user, key=key)
        elif user is not None:
            raise BadRequest("Another user has another key. Give --keyring too.")
    elif isinstance(access, DirectoryAccess) and directory and (monitors, user, keyring) == (None,) * 3:
        access = directory_access(directory)
    else:
        raise BadRequest(
            f"Back end {backend.name} is of the kind {backend.driver}, which has no such setting."
        )
    storage.require_unique(backend, access)
    storage.set_access(backend, access, Check.try_out(backend, access, runner))


def set_backend_disabled(caller: Caller, backend: Backend, disabled: bool) -> None:
    caller.require(policies.MANAGE_STORAGE)
    storage.set_disabled(backend, disabled)


def set_backend_fault(caller: Caller, backend: Backend, fault: Fault | None) -> None:
    caller.require(policies.MANAGE_STORAGE)
    if not backend.is_simulated:
        raise BadRequest(f"Back end {backend.name} is real. Only a simulated one can act a fault.")
    simulator.set_fault(backend, fault)


def remove_backend(caller: Caller, backend: Backend, runner: Runner) -> str:
    """Returns why its cached images could not be removed from it, if so."""
    caller.require(policies.MANAGE_STORAGE)
    storage.require_empty(backend)
    storage.set_disabled(backend, True)
    problem = backend.problem or Sweep.clear(backend, runner)
    storage.remove(backend)
    return problem


def give_up_backend(caller: Caller, backend: Backend) -> int:
    """Its data is lost. Returns how many volumes it had."""
    caller.require(policies.MANAGE_STORAGE)
    return storage.give_up(backend)
