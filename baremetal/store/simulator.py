"""The `fake-hardware` driver's storage: one row for each machine that has been touched."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from baremetal.drivers.simulator import MachineState
from baremetal.models import SimulatedMachine


def read(node_uuid: UUID) -> MachineState:
    row = SimulatedMachine.objects.filter(pk=node_uuid).first()
    return (
        MachineState(row.power_state, row.boot_device, row.persistent, row.image) if row else MachineState()
    )


def write(node_uuid: UUID, **changes: Any) -> None:
    row = SimulatedMachine(pk=node_uuid, **asdict(MachineState(**changes)))
    SimulatedMachine.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["node_uuid"], update_fields=list(changes)
    )


def forget(node_uuid: UUID) -> None:
    SimulatedMachine.objects.filter(pk=node_uuid).delete()
