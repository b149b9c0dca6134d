"""What stands in the way of a launch, whatever is asked for."""

from cloudsite.console.queries import lists
from cloudsite.console.wording import called
from cloudsite.core.policy import Caller
from compute.policies import servers as policies
from compute.queries import hosts, keypairs, servers, services
from compute.store import eligibility


def closed_cloud() -> str:
    """Why no cell takes servers, if none does."""
    closed = eligibility.closed_cells()
    if any(cell not in closed for cell in hosts.cells_with_hosts()):
        return ""
    return ", ".join(f"{cell} {why}" for cell, why in closed.items()) or "there is no cell"


def obstacle(caller: Caller) -> str:
    if why := closed_cloud():
        return f"No cell takes new servers now: {why}. An operator must bring one back."
    if (
        caller.project_id
        and not caller.may(policies.CREATE_CELL_DOWN)
        and servers.down_cells_of(caller.project_id)
    ):
        return "This project has servers in a cell that is down, so it can launch none until that is back."
    return ""


def zone_choices(caller: Caller) -> list[tuple[str, str]]:
    """None where there is only one."""
    zones = [(name, name) for name, is_open in services.zone_availability(caller).items() if is_open]
    return zones if len(zones) > 1 else []


def image_choices(caller: Caller, most: int) -> list[tuple[str, str]]:
    return [(str(each.pk), called(each)) for each in lists.bootable_images(caller, most)]


def keypair_choices(caller: Caller) -> list[tuple[str, str]]:
    return [(key.name, key.name) for key in keypairs.page(caller)]
