"""A server's network ports, as a `Holding`."""

from collections.abc import Collection, Iterator, Sequence

from cloudsite.network import service as network
from compute.models import Move
from compute.states import State
from compute.store import quotas
from compute.store.holdings.protocol import Assignment, Held, Mismatch, NewServer, RanOut, Reading, Recorded


class Ports:
    mismatches: Collection[str] = ("ports_leaked", "binding_wrong")

    def reserve(self, servers: Sequence[NewServer]) -> None:
        for served, new in enumerate(servers):
            try:
                network.attach(new.assignment.server, new.ports, zone=new.zone, host=new.assignment.host)
            except network.ShareUsedUp as refusal:
                raise RanOut(served, quotas.OverQuota(refusal.message)) from None
            except network.NoAddressLeft as refusal:
                raise RanOut(served, refusal) from None

    def bind(self, assignment: Assignment) -> None:
        network.bind(assignment.server, assignment.host)

    def unbind(self, server: str) -> None:
        network.bind(server, "")

    def prepare_move(self, move: Move) -> None:
        network.prepare_binding(str(move.mapping_id), str(move.destination))

    def switch(self, move: Move) -> None:
        network.switch_binding(str(move.mapping_id), str(move.destination))

    def settle(self, move: Move) -> None:
        network.bind(str(move.mapping_id), str(move.destination))

    def roll_back(self, move: Move) -> None:
        network.bind(str(move.mapping_id), move.source)

    def quarantine(self, server: str, host: str) -> None:
        network.quarantine_ports(server, host)

    def release(self, server: str) -> None:
        network.release(server)

    def read(self, found: Reading, only: Collection[str] | None) -> None:
        for server, host, active in network.bindings_of_servers(only):
            found.of(server).bindings.add((host, active))

    def audit(self, held: Held, server: Recorded | None) -> Iterator[Mismatch]:
        if not held.bindings:
            return
        if server is None:
            problem = "Ports are attached to a server that does not exist."
            yield Mismatch("ports_leaked", problem, "Release them.")
        elif server.state == State.DELETED:
            yield Mismatch("ports_leaked", "The server is deleted, and still has ports.", "Release them.")
        else:
            bound = {each for each in held.bindings if each[1] or server.state != State.RESIZED}
            if wrong := sorted({host or "no host" for host, _ in bound - {(server.host or "", True)}}):
                problem = f"The server is {server.whereabouts}, and has a port bound to {', '.join(wrong)}."
                yield Mismatch(
                    "binding_wrong", problem, f"Bind its ports to {server.host or 'no host'} alone."
                )

    def repair(self, held: Held, server: Recorded | None) -> None:
        if server is None or server.state == State.DELETED:
            network.release(held.uuid)
        else:
            network.bind(held.uuid, server.host or "")
