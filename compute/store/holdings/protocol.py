"""The protocol of one kind of thing that a server holds in the control database."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, Protocol
from uuid import UUID

from cloudsite.core.errors import CloudError
from cloudsite.network.service import Plan
from cloudsite.volumes.service import BootPlan
from compute.models import EmbeddedFlavor, Move
from compute.states import State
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
    volumes: BootPlan = field(default_factory=BootPlan)


class RanOut(Exception):
    """There was enough for only the first `served` servers of a boot."""

    def __init__(self, served: int, refusal: CloudError) -> None:
        self.served, self.refusal = served, refusal


class Share(NamedTuple):
    """One amount of a consumer's claim."""

    provider: str
    resource_class: str
    amount: int
    host: str | None
    """None if the provider is no part of a Cloudsite host."""


@dataclass
class Held:
    """What an audit finds to be held under a server's UUID. Each holding fills in its own fields."""

    uuid: str
    _: KW_ONLY
    moves: set[str] = field(default_factory=set)
    """Its migrations that have not ended, in its cell or in the control database, or that hold a claim."""
    move_sources: set[str] = field(default_factory=set)
    claim: set[Share] = field(default_factory=set)
    consumer_type: str | None = None
    generation: int | None = None
    bindings: set[tuple[str, bool]] = field(default_factory=set)
    """Each host that a port of it is bound to, and whether actively. Empty if it has no ports."""
    volumes: set[str] = field(default_factory=set)
    """The ids of those that are attached to it, or reserved for it."""

    @property
    def claimed_hosts(self) -> set[str]:
        return {share.host for share in self.claim if share.host}


class Reading(Protocol):
    """Where an audit collects what it reads."""

    def __contains__(self, uuid: str) -> bool: ...
    def of(self, uuid: UUID | str) -> Held: ...


@dataclass(frozen=True, slots=True)
class Recorded:
    """What a server's row says, and so what it should hold."""

    state: str
    host: str | None
    """None once it is deleted."""
    project_id: str
    user_id: str
    flavor: EmbeddedFlavor
    """As far as its host gives it: see `EmbeddedFlavor.on_host`."""
    boots_from_volume: bool = False

    @property
    def whereabouts(self) -> str:
        return "deleted" if self.state == State.DELETED else f"on {self.host or 'no host'}"


class Mismatch(NamedTuple):
    kind: str
    problem: str
    repair: str


class Holding(Protocol):
    """All but the audit's three methods are called inside a transaction on the control database."""

    mismatches: Collection[str]
    """The kinds that `audit` may give. Each is a member of the audit's `Kind`."""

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

    def read(self, found: Reading, only: Collection[str] | None) -> None:
        """Note what every server holds, or `only` these."""

    def audit(self, held: Held, server: Recorded | None) -> Iterator[Mismatch]:
        """How that differs from what an idle server should hold. With None, no cell has the server."""

    def repair(self, held: Held, server: Recorded | None) -> None:
        """Make the server hold what it should."""
