"""A server's volumes, as a `Holding`. An attachment names no host, so a move changes nothing here."""

from collections.abc import Collection, Iterator, Sequence

from cloudsite.volumes import service as volumes
from compute.models import EmbeddedFlavor, Move
from compute.states import State
from compute.store import quotas
from compute.store.holdings.protocol import Assignment, Held, Mismatch, NewServer, RanOut, Reading, Recorded


def local_devices(flavor: EmbeddedFlavor) -> list[str]:
    """Those that a guest's ephemeral disk, swap and config drive take, and so no volume may."""
    used = {"/dev/vdb": flavor.ephemeral_gb, "/dev/vdc": flavor.swap, "/dev/vdd": True}
    return [device for device, is_used in used.items() if is_used]


class Volumes:
    mismatches: Collection[str] = ("volumes_leaked",)

    def reserve(self, servers: Sequence[NewServer]) -> None:
        for served, new in enumerate(servers):
            try:
                volumes.reserve_for_boot(new.assignment.server, new.volumes)
            except volumes.OverQuota as refusal:
                raise RanOut(served, quotas.OverQuota(refusal.message)) from None

    def bind(self, assignment: Assignment) -> None: ...

    def unbind(self, server: str) -> None: ...

    def prepare_move(self, move: Move) -> None: ...

    def switch(self, move: Move) -> None: ...

    def settle(self, move: Move) -> None: ...

    def roll_back(self, move: Move) -> None: ...

    def quarantine(self, server: str, host: str) -> None:
        volumes.quarantine(server, host)

    def release(self, server: str) -> None:
        if volumes.has_volumes(server):
            volumes.release(server)

    def read(self, found: Reading, only: Collection[str] | None) -> None:
        for server, held in volumes.attached_to(only).items():
            found.of(server).volumes = {each.volume_id for each in held}

    def audit(self, held: Held, server: Recorded | None) -> Iterator[Mismatch]:
        if held.volumes and server is None:
            problem = "Volumes are attached to a server that does not exist."
            yield Mismatch("volumes_leaked", problem, "Release them.")
        elif held.volumes and server and server.state == State.DELETED:
            yield Mismatch("volumes_leaked", "The server is deleted, and still has volumes.", "Release them.")

    def repair(self, held: Held, server: Recorded | None) -> None:
        if server is None:
            volumes.spare(held.uuid)
        if server is None or server.state == State.DELETED:
            volumes.release(held.uuid)
