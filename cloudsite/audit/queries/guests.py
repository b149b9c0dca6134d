"""What the hypervisors really run."""

from collections.abc import Sequence
from functools import partial

from cloudsite.core.db import using_cell
from cloudsite.core.threads import Pool
from compute.drivers import SIMULATOR, DriverError, Observed, driver_for, simulated_faults, simulator
from compute.models import Host

_pool = Pool("audit", 16)


def on_hosts(cell: str, hosts: Sequence[Host]) -> tuple[dict[str, list[Observed]], dict[str, str]]:
    """By name, the guests of each host that answers, and why each of the others did not."""
    silent = {host.name: "It is down." for host in hosts if host.is_down}
    troubled, simulated = set(simulated_faults.troubled_hosts(cell)), simulator.guests_by_host(cell)
    running, asked = {}, {}
    for host in hosts:
        if host.is_down:
            continue
        if host.driver == SIMULATOR and host.name not in troubled:
            running[host.name] = simulated.get(host.name, [])
        else:
            asked[host.name] = _pool.submit(partial(_ask, host))
    for name, answer in asked.items():
        try:
            running[name] = answer.result()
        except DriverError as error:
            silent[name] = error.message
    return running, silent


def _ask(host: Host) -> list[Observed]:
    with using_cell(host.cell):
        return driver_for(host).guests()
