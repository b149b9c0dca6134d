"""A server's diagnostics: under its devices' own names before 2.48, and then in the standard format."""

from django.utils import timezone

from cloudsite.core.http import ApiRequest, Response, endpoint, route
from compute import versions
from compute.api.server_bodies import Body
from compute.api.service import ComputeView, server_owner
from compute.drivers import Diagnostics
from compute.models import Server
from compute.policies import server_actions as policies
from compute.queries import diagnostics

_DISK = {
    "read_bytes": "read",
    "read_requests": "read_req",
    "write_bytes": "write",
    "write_requests": "write_req",
    "errors_count": "errors",
}
"""Each counter's standard name, and its old one."""
_CARD = {
    f"{way}_{counter}": way if counter == "octets" else f"{way}_{counter}"
    for way in ("rx", "tx")
    for counter in ("octets", "packets", "errors", "drop")
}


class ServerDiagnostics(ComputeView):
    @endpoint(policy=policies.DIAGNOSTICS, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """Show the counters of a running server's CPUs, memory, disks and cards."""
        server, found = diagnostics.read(request.caller, server_id)
        is_standard = request.microversion >= versions.STANDARD_DIAGNOSTICS
        return Response(_standard(server, found) if is_standard else _by_device(found))


def _standard(server: Server, found: Diagnostics) -> Body:
    # QEMU's own memory is resident too.
    used = found.resident_kb and min(found.resident_kb, found.memory_kb) // 1024
    return {
        "state": "running",
        "driver": "libvirt",  # Clients know only Nova's drivers. `hypervisor` names the simulator.
        "hypervisor": found.hypervisor,
        "hypervisor_os": "linux",
        "uptime": server.launched_at and int((timezone.now() - server.launched_at).total_seconds()),
        "config_drive": True,
        "num_cpus": len(found.cpu_times),
        "num_disks": len(found.disks),
        "num_nics": len(found.cards),
        "memory_details": {"maximum": found.memory_kb // 1024, "used": used},
        "cpu_details": [
            {"id": n, "time": time, "utilisation": None} for n, time in enumerate(found.cpu_times)
        ],
        "disk_details": [{name: getattr(disk, name) for name in _DISK} for disk in found.disks],
        "nic_details": [
            {"mac_address": card.mac_address, "rx_rate": None, "tx_rate": None}
            | {name: getattr(card, name) for name in _CARD}
            for card in found.cards
        ],
    }


def _by_device(found: Diagnostics) -> Body:
    body = {"memory": found.memory_kb, "memory-rss": found.resident_kb}
    body |= {f"cpu{n}_time": time for n, time in enumerate(found.cpu_times)}
    body |= {f"{disk.name}_{old}": getattr(disk, name) for disk in found.disks for name, old in _DISK.items()}
    body |= {f"{card.name}_{old}": getattr(card, name) for card in found.cards for name, old in _CARD.items()}
    return {name: value for name, value in body.items() if value is not None}


urlpatterns = [route("servers/{server_id}/diagnostics", ServerDiagnostics)]
