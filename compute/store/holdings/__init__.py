"""What a server holds in the control database: its ports, its volumes and its claim.

Boot, shelve and delete call these functions, and `store.moves` and the audit walk `HOLDINGS` themselves. So a
new kind is one more `Holding` in that list. All but the last two need a transaction.
"""

from collections.abc import Sequence

from cloudsite.core.db import CONTROL, transaction
from compute.store.holdings.claim import Claim
from compute.store.holdings.ports import Ports
from compute.store.holdings.protocol import Assignment, Holding, NewServer, RanOut
from compute.store.holdings.volumes import Volumes

HOLDINGS: list[Holding] = [Ports(), Volumes(), Claim()]
"""In the order in which they take locks. The claim is last, since it locks its hosts until the commit."""


def reserve(servers: Sequence[NewServer]) -> None:
    for each in HOLDINGS:
        each.reserve(servers)


def bind(assignment: Assignment) -> None:
    for each in HOLDINGS:
        each.bind(assignment)


def unbind(server: str) -> None:
    for each in HOLDINGS:
        each.unbind(server)


def quarantine(server: str, host: str) -> None:
    with transaction(CONTROL):
        for each in HOLDINGS:
            each.quarantine(server, host)


def release(server: str) -> None:
    with transaction(CONTROL):
        for each in HOLDINGS:
            each.release(server)
