"""Bare metal's Celery tasks, each named after its kind of work. Their steps are in `workflows`."""

from baremetal.workflows.allocate import Allocate, AllocateBatch
from baremetal.workflows.provision import ChangePower, Clean, Deploy, Inspect, TearDown, Verify
from baremetal.workflows.upkeep import FreeLocks, SyncPower
from cloudsite.core.operations.task import task_of

allocate = task_of(Allocate)
allocate_batch = task_of(AllocateBatch)
clean = task_of(Clean)
deploy = task_of(Deploy)
inspect = task_of(Inspect)
power = task_of(ChangePower)
tear_down = task_of(TearDown)
verify = task_of(Verify)

# Reconcilers, which repeat for ever.
free_locks = task_of(FreeLocks)
sync_power = task_of(SyncPower)
