"""Add and check storage back ends, which takes both the workers and the real hosts."""

from collections.abc import Sequence
from dataclasses import dataclass

from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller
from cloudsite.volumes import service as volumes
from compute.drivers import Capability
from compute.models import Host
from compute.queries.hosts import cells_with_hosts
from compute.store import drivers, host_storage
from compute.workflows.storage import CheckStorage


@dataclass(frozen=True, slots=True)
class Reach:
    """What the hosts' checks of one back end have shown."""

    problems: dict[str, str]
    """By the name of each real host. It is empty for one that passed."""
    down_cells: Sequence[str] = ()


def add(
    caller: Caller, name: str, access: volumes.Access, zone: str, runner: volumes.Runner
) -> tuple[volumes.Backend, Reach]:
    """One that no real host reaches is not kept. It may well be a bare mount point."""
    backend = volumes.add_backend(caller, name, access, zone, runner)
    try:
        reach = check_hosts(caller, backend, runner)
        if reach.problems and all(reach.problems.values()):
            causes = (f"\n  {host}: {problem}" for host, problem in reach.problems.items())
            raise Conflict(f"Back end {name} was not added, since no host can use it.{''.join(causes)}")
    except BaseException:
        volumes.remove_backend(caller, backend, runner)
        raise
    volumes.set_backend_disabled(caller, backend, False)
    return backend, reach


def check_hosts(caller: Caller, backend: volumes.Backend, runner: volumes.Runner) -> Reach:
    caller.require(volumes.policies.MANAGE_STORAGE)
    real = drivers.having(Capability.RUNS_GUESTS)
    found = scatter(cells_with_hosts(), lambda _: list(Host.objects.filter(driver__in=real)))
    hosts = sorted((host for each in found.answers.values() for host in each), key=lambda host: host.name)
    if backend.is_simulated:
        host_storage.follow(hosts, [backend])
        return Reach({})
    return Reach(CheckStorage.run_for(hosts, backend, runner), sorted(found.failures))


def check_new_hosts(caller: Caller, hosts: Sequence[Host]) -> list[str]:
    """Returns a sentence for each real back end that one of them does not reach."""
    if not (real := [host for host in hosts if drivers.is_real(host)]):
        return []
    backends = [each for each in volumes.every_backend(caller) if not each.lost]
    host_storage.follow(real, backends)
    runner, warnings = volumes.Runner.best(), []
    for backend in (each for each in backends if not each.is_simulated):
        if backend.problem:
            problems = {host.name: "It will be checked when the back end answers." for host in real}
        else:
            problems = CheckStorage.run_for(real, backend, runner)
        warnings += [f"{host}: Back end {backend.name}: {text}" for host, text in problems.items() if text]
    return warnings
