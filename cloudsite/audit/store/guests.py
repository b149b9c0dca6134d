"""What the hypervisors really run."""

from collections.abc import Collection, Sequence
from concurrent.futures import wait
from functools import partial

from cloudsite.core import turns
from cloudsite.core.db import using_cell
from cloudsite.core.threads import Pool
from compute.drivers import DriverError, Inventory
from compute.models import Host
from compute.store.drivers import driver_for, known_inventories

_pool = Pool("audit", 16)


def on_hosts(
    cell: str, hosts: Sequence[Host], only: Collection[str] | None = None
) -> tuple[dict[str, Inventory], dict[str, str]]:
    """By name, the guests of each host that answers, and why each of the others did not.

    With `only`, the hardware of other guests may be left out.
    """
    silent = {host.name: "It is down." for host in hosts if host.is_down}
    up = [host for host in hosts if not host.is_down]
    running = known_inventories(cell, up, only)
    asked = {host.name: _pool.submit(partial(_ask, host)) for host in up if host.name not in running}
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
