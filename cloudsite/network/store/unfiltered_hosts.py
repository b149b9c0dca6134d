"""The hosts on which a port cannot be given more protection, since it would have no effect."""

from collections.abc import Collection, Mapping
from uuid import UUID

from cloudsite.core.errors import Conflict
from cloudsite.network.models import PortBinding, UnfilteredHost


def mark_unfiltered(hosts: Mapping[str, bool]) -> None:
    """Say by name whether each is one. It writes only differences."""
    held = set(UnfilteredHost.objects.values_list("host", flat=True))
    if new := [name for name in hosts if hosts[name] and name not in held]:
        UnfilteredHost.objects.bulk_create([UnfilteredHost(name) for name in new], ignore_conflicts=True)
    if gone := [name for name in hosts if not hosts[name] and name in held]:
        UnfilteredHost.objects.filter(host__in=gone).delete()


def require_filtering(port_ids: Collection[UUID]) -> None:
    """A host that a port is moving to or from counts too. The message names none, as members read it."""
    bound = PortBinding.objects.filter(port__in=port_ids, host__in=UnfilteredHost.objects.values("host"))
    if port_id := bound.values_list("port", flat=True).first():
        raise Conflict(
            f"Port {port_id} is on a host that cannot enforce security groups. An operator must mend that, "
            "or migrate the server, or allow unprotected servers there with "
            "`host set NAME --allow-unprotected`."
        )
