"""Whether a node's disks are erased between tenants, and what is known of them."""

from collections.abc import Sequence
from dataclasses import asdict

from baremetal.disks import Disk
from baremetal.models import Node
from baremetal.states import Erasure
from baremetal.store import agents, drivers, records
from cloudsite.core.options import Option

AUTOMATIC = Option(
    "erase_disks",
    Erasure.METADATA.value,
    "What is erased of a node's disks before it becomes available.",
    choices=[each.value for each in Erasure],
)

NO_AGENT = "Its disks are not erased between tenants: the cloud has no agent image."
_DONE: dict[str | None, str] = {
    None: "Its disks have not been erased since it was enrolled or last deployed.",
    Erasure.METADATA: "Its disks' partition tables and file system signatures have been erased.",
    Erasure.EVERYTHING: "Its disks have been erased in full.",
}


def required(node: Node) -> Erasure | None:
    """What must be erased before it becomes available. A node that asks for it never goes without."""
    if node.automated_clean is False or drivers.of(node).supports_disk_erasing:
        return None
    return Erasure(AUTOMATIC.value) if node.automated_clean or agents.is_configured() else None


def note(node: Node) -> str:
    """For its operator and its owner."""
    if not agents.is_configured():
        return NO_AGENT
    if drivers.of(node).supports_disk_erasing:
        return "It is simulated, and has no disks to erase."
    if node.automated_clean is False:
        return "Its disks are not erased between tenants: its automated_clean is false."
    return _DONE[node.erasure]


def record(node: Node, done: Erasure) -> None:
    if node.erasure != Erasure.EVERYTHING:
        records.write(node, erasure=done.value)


def known_disks(node: Node) -> list[Disk]:
    return [Disk(**disk) for disk in node.known_disks or ()]


def know_disks(node: Node, disks: Sequence[Disk]) -> None:
    """An erasure is unproven unless its agent finds every one of these."""
    records.write(node, known_disks=[asdict(disk) for disk in disks if not disk.is_software_raid] or None)
