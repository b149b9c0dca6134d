"""A server's network ports, as a `Holding`."""

from collections.abc import Sequence

from cloudsite.network import service as network
from compute.models import Move
from compute.store import quotas
from compute.store.holdings.protocol import Assignment, NewServer, RanOut


class Ports:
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
        network.begin_rest(server, host)

    def release(self, server: str) -> None:
        network.release(server)
