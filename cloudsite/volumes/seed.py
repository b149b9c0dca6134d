"""The back end that a new local cloud starts with."""

from cloudsite.volumes.drivers.protocol import GIB, Capacity, SimulatedAccess
from cloudsite.volumes.models import Backend
from cloudsite.volumes.store import backends

NAME = "simulator"


def seed(name: str = NAME) -> Backend:
    access = SimulatedAccess(name)
    capacity = Capacity(access.capacity_gb * GIB, access.capacity_gb * GIB)
    found = Backend.objects.filter(name=name).first()
    return found or backends.add(name, access, capacity)
