"""How the console says numbers, sizes and times."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

RESOURCES = {"VCPU": "vCPU", "MEMORY_MB": "Memory", "DISK_GB": "Disk"}
QUOTAS = {
    "instances": "Servers",
    "cores": "vCPU",
    "ram": "Memory",
    "volumes": "Volumes",
    "snapshots": "Volume snapshots",
    "gigabytes": "Storage",
    "floatingip": "Floating IPs",
    "network": "Networks",
    "router": "Routers",
    "security_group": "Security groups",
    "security_group_rule": "Rules",
    "subnet": "Subnets",
    "port": "Ports",
}
_BYTES_IN = {"gigabytes": 2**30, "MEMORY_MB": 2**20, "ram": 2**20, "DISK_GB": 2**30}
_SPANS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    """As in "a, b, c and 4 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def called(thing: object) -> str:
    """Its name, or else the start of its id."""
    return getattr(thing, "name", None) or str(getattr(thing, "uuid", None) or getattr(thing, "pk", ""))[:8]


def size(count: float) -> str:
    """Of bytes."""
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024:
            return f"{round(count, 1):g} {unit}"
        count /= 1024
    return f"{round(count, 1):g} PiB"


def amount(count: int, resource: str) -> str:
    return size(count * _BYTES_IN[resource]) if count and resource in _BYTES_IN else f"{count:,}"


def ago(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    if abs(seconds) < 5:
        return "just now"
    span = next(f"{int(abs(seconds) // length)} {unit}" for length, unit in _SPANS if abs(seconds) >= length)
    return f"{span} ago" if seconds > 0 else f"in {span}"
