"""The simulator's disks, as rows. They are written in autocommit, so no workflow can roll them back."""

from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.models import Backend, SimulatedBackendFault, SimulatedDisk


class Rows:
    """A simulator's `Storage`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._disks = SimulatedDisk.objects.filter(backend=backend)

    def fault(self) -> str | None:
        return (
            SimulatedBackendFault.objects.filter(pk=self._backend.pk).values_list("fault", flat=True).first()
        )

    def sizes(self) -> dict[str, int]:
        return dict(self._disks.values_list("name", "size"))

    def size(self, name: str) -> int | None:
        return self._disks.filter(name=name).values_list("size", flat=True).first()

    def put(self, name: str, size: int) -> None:
        disk = SimulatedDisk(backend=self._backend, name=name, size=size)
        SimulatedDisk.objects.bulk_create([disk], ignore_conflicts=True)
        self._disks.filter(name=name, size__lt=size).update(size=size)

    def remove(self, name: str) -> None:
        self._disks.filter(name=name).delete()


def set_fault(backend: Backend, fault: Fault | None) -> None:
    if fault:
        SimulatedBackendFault.objects.update_or_create(backend=backend, defaults={"fault": fault})
    else:
        SimulatedBackendFault.objects.filter(backend=backend).delete()
