"""Keep from others what a guest on a silent host may still be using.

Compute puts a `Rest` on each port of such a guest, and ends it when the guest is known to be gone. Meanwhile
the port goes to no other server, and keeps its addresses and its MAC address. If it is deleted, a hidden
stand-in holds those in its place: see `records.delete_ports`. Every writer of a rest locks its port first.
"""

from collections.abc import Collection

from cloudsite.core.db import CONTROL, transaction
from cloudsite.network import records
from cloudsite.network.models import STAND_IN_PROJECT, Port, Rest
from cloudsite.network.queries.servers import ports_of


def begin_rest(server_id: str, host: str, *, port_id: str | None = None) -> None:
    """The server's guest on `host` may be using its ports, or just this one."""
    ports = ports_of(server_id).filter(pk=port_id) if port_id else ports_of(server_id)
    with transaction(CONTROL):
        ids = list(ports.select_for_update().order_by("pk").values_list("pk", flat=True))
        # New rows, so that a look at the host from before this call cannot end them.
        earlier = Rest.objects.filter(host=host, server_id=server_id)
        earlier.filter(port__in=ids).delete()
        if not ids and not port_id:
            earlier.filter(port=None).delete()
            Rest.objects.create(host=host, server_id=server_id)
        Rest.objects.bulk_create(Rest(port_id=id, card=id, host=host, server_id=server_id) for id in ids)


def end_rests(ids: Collection[int]) -> None:
    """Free each stand-in that this leaves with no rest."""
    rests = Rest.objects.filter(pk__in=ids)
    with transaction(CONTROL):
        rests.filter(port=None).delete()
        # A port that is deleted meanwhile hands its rests to a stand-in, which the next pass finds.
        while rests.exists():
            held = Port.objects.filter(pk__in=rests.values("port")).select_for_update().order_by("pk")
            ports = list(held.values_list("pk", flat=True))
            rests.filter(port__in=ports).delete()
            idle = Port.objects.filter(pk__in=ports, project_id=STAND_IN_PROJECT, rests=None)
            records.delete_ports(list(idle.values_list("pk", flat=True)))
