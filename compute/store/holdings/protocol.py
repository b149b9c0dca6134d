"""The protocol of one kind of thing that a server holds in the control database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from cloudsite.core.errors import CloudError
from cloudsite.network.service import Plan
from compute.models import Move
from placement.service import Allocations


@dataclass(frozen=True, slots=True)
class Assignment:
    """A server and the host that the scheduler has chosen for it."""

    server: str
    project_id: str
    user_id: str
    host: str
    allocations: Allocations
    generation: int | None = None
    """That of the claim which these allocations replace. With None they are added to whatever it holds."""


@dataclass(frozen=True, slots=True)
class NewServer:
    """An assignment, and all else that the boot asks to hold."""

    assignment: Assignment
    zone: str
    ports: Plan


class RanOut(Exception):
    """There was enough for only the first `served` servers of a boot."""

    def __init__(self, served: int, refusal: CloudError) -> None:
        self.served, self.refusal = served, refusal


class Holding(Protocol):
    """Each method is called inside a transaction on the control database."""

    def reserve(self, servers: Sequence[NewServer]) -> None:
        """Take what the servers of one boot need, on their hosts. Raises RanOut."""

    def bind(self, assignment: Assignment) -> None:
        """Go to a host for a server that has no guest: after a failed spawn, or in an unshelve."""

    def unbind(self, server: str) -> None:
        """Leave the host, and keep what a shelved server keeps."""

    def prepare_move(self, move: Move) -> None:
        """Be held on the destination as well as on the source."""

    def switch(self, move: Move) -> None:
        """The guest is about to run on the destination. The move may still be rolled back."""

    def settle(self, move: Move) -> None:
        """Be held on the destination alone."""

    def roll_back(self, move: Move) -> None:
        """Be held on the source alone. A server that has been deleted meanwhile gets nothing back."""

    def quarantine(self, server: str, host: str) -> None:
        """Keep from others, even past `release`, what a guest on this silent host may still be using."""

    def release(self, server: str) -> None:
        """Give everything back. It is safe to repeat."""
