"""What the hypervisors really run."""

from collections.abc import Collection, Sequence
from concurrent.futures import wait
from functools import partial
from typing import NamedTuple
from uuid import UUID

from cloudsite.core import turns
from cloudsite.core.db import using_cell
from cloudsite.core.threads import Pool
from compute.drivers import (
    SIMULATOR,
    DriverError,
    Hardware,
    Observed,
    driver_for,
    simulated_faults,
    simulator,
)
from compute.models import Host, SimulatedGuest

_pool = Pool("audit", 16)


class Inventory(NamedTuple):
    """One host's guests."""

    guests: list[Observed]
    hardware: dict[UUID, Hardware]


def on_hosts(
    cell: str, hosts: Sequence[Host], only: Collection[str] | None = None
) -> tuple[dict[str, Inventory], dict[str, str]]:
    """By name, the guests of each host that answers, and why each of the others did not.

    With `only`, the hardware of other guests may be left out.
    """
    silent = {host.name: "It is down." for host in hosts if host.is_down}
    troubled, simulated = set(simulated_faults.troubled_hosts(cell)), simulator.guests_by_host(cell)
    rows = SimulatedGuest.objects.using(cell)
    hardware = simulator.hardware_by_host(rows if only is None else rows.filter(uuid__in=only))
    running, asked = {}, {}
    for host in hosts:
        if host.is_down:
            continue
        if host.driver == SIMULATOR and host.name not in troubled:
            running[host.name] = Inventory(simulated.get(host.name, []), hardware.get(host.name, {}))
        else:
            asked[host.name] = _pool.submit(partial(_ask, host))
    if asked:
        with turns.given_up():
            wait(asked.values())
    for name, answer in asked.items():
        try:
            running[name] = answer.result()
        except DriverError as error:
            silent[name] = error.message
    return running, silent


def _ask(host: Host) -> Inventory:
    with using_cell(host.cell):
        driver = driver_for(host)
        return Inventory(driver.guests(), driver.hardware())
