"""For a worker that must know that a host forwards as OVN's northbound database now says.

    mark = mark_ovn()               # Once `is_applied`.
    has_caught_up(host, mark)       # Until it is true.
    hears_from(host, mark)          # Or, some seconds later, to learn whether the host is alive.

OVN's library is an optional extra, so it is imported at the call.
"""

import logging

from cloudsite.network import backend
from cloudsite.network.drivers.ovn.errors import Outdated, Refused, Unreachable
from cloudsite.network.store import hosts

log = logging.getLogger(__name__)


def mark_ovn() -> int | None:
    """None while OVN does not answer."""
    from cloudsite.network.drivers.ovn import progress
    from cloudsite.network.workflows.link import remote

    try:
        return progress.advance(remote(backend.OVN_NB.value))
    except (Outdated, Refused, Unreachable) as error:
        log.info("OVN's progress cannot be marked: %s", error)
        return None


def has_caught_up(host: str, mark: int) -> bool:
    return bool(hears_from(host, mark))


def hears_from(host: str, mark: int) -> bool | None:
    """Whether the host's chassis has answered the mark. None if OVN cannot tell, or has not passed it on."""
    from cloudsite.network.drivers.ovn import progress
    from cloudsite.network.workflows.link import remote

    try:
        reached = progress.reached(remote(backend.OVN_SB.value), hosts.ovn_hosts().get(host, ""))
    except Unreachable as error:
        log.info("The progress of host %s in OVN cannot be read: %s", host, error)
        return None
    if reached.chassis >= mark:
        return True
    return False if reached.database >= mark else None
