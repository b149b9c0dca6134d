"""The simulator's guests, as rows in their host's cell.

They are written in autocommit and never by a workflow's transaction. So they outlive a worker and cannot be
rolled back, as real ones do and cannot, and an idle host costs nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from django.db import connections
from django.db.models import Exists, OuterRef

from compute.drivers import Backend, Capability, HostSpec, Inventory, Observed
from compute.drivers.simulator import GuestState, Simulator
from compute.models import Server, SimulatedGuest
from compute.states import Power, State
from compute.store import simulated_faults

# The hosts of idle servers that differ from their guests, or else NULL, and how many guests have a server.
# The ORM has no such join, and without it each round would read the whole cell three times.
_DISAGREEING = f"""
SELECT CASE WHEN s.task IS NULL AND CASE
        WHEN g.power = s.power AND g.rescue_image_id IS NULL THEN s.state = '{State.RESCUED}'
        WHEN g.power = s.power THEN s.state IN ('{State.ACTIVE}', '{State.STOPPED}')
        ELSE NOT (s.state = '{State.ERROR}' AND s.power = {Power.UNKNOWN:d})
    END THEN s.host END, COUNT(g.id)
FROM compute_server s LEFT JOIN compute_simulatedguest g ON g.uuid = s.uuid AND g.host = s.host
WHERE s.state <> '{State.DELETED}'
GROUP BY 1
"""


class SimulatorBackend(Backend):
    """It answers for a whole cell in a query or two, so 10,000 idle hosts need no visit.

    It is also its drivers' `Storage`.
    """

    capabilities: frozenset[Capability] = frozenset()

    def driver(self, host: HostSpec) -> Simulator:
        return Simulator(host, self)

    def hosts_to_ping(self, cell: str) -> set[str]:
        return simulated_faults.troubled_hosts(cell)

    def hosts_to_sync(self, cell: str) -> set[str]:
        with connections[cell].cursor() as cursor:
            cursor.execute(_DISAGREEING)
            rows = cursor.fetchall()
        hosts, guests = {host for host, _ in rows if host}, SimulatedGuest.objects.using(cell)
        if guests.count() != sum(paired for _, paired in rows):
            present = Server.objects.using(cell).exclude(state=State.DELETED)
            strays = guests.filter(~Exists(present.filter(uuid=OuterRef("uuid"), host=OuterRef("host"))))
            hosts.update(strays.values_list("host", flat=True))
        return hosts

    def inventories(
        self, cell: str, hosts: Collection[str], only: Collection[str] | None
    ) -> dict[str, Inventory]:
        troubled = simulated_faults.troubled_hosts(cell)
        found: defaultdict[str, Inventory] = defaultdict(Inventory)
        for host, uuid, power in SimulatedGuest.objects.using(cell).values_list("host", "uuid", "power"):
            found[host].guests.append(Observed(uuid, Power(power)))
        for guest in self.find(cell) if only is None else self.find(cell, uuid__in=only):
            found[guest.host].hardware[guest.uuid] = guest.hardware
        return {host: found[host] for host in hosts if host not in troubled}

    def find(self, cell: str, **where: object) -> list[GuestState]:
        rows = SimulatedGuest.objects.using(cell).filter(**where)
        return [GuestState(*row) for row in rows.values_list(*GuestState._fields)]

    def add(self, cell: str, guest: GuestState) -> None:
        row = SimulatedGuest(**guest._asdict())
        SimulatedGuest.objects.using(cell).bulk_create([row], ignore_conflicts=True)

    def change(self, cell: str, changes: Mapping[str, object], **where: object) -> bool:
        return bool(SimulatedGuest.objects.using(cell).filter(**where).update(**changes))

    def remove(self, cell: str, **where: object) -> None:
        SimulatedGuest.objects.using(cell).filter(**where).delete()

    next_fault = staticmethod(simulated_faults.effect_on)
