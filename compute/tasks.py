"""Compute's Celery tasks, each named after its kind of work. Their steps are in `workflows`."""

from cloudsite.core.operations.task import task_of
from compute.workflows.boot import Deliver, Spawn
from compute.workflows.deletion import Delete, Reclaim, Restore, SoftDelete
from compute.workflows.drain import DrainHost
from compute.workflows.guest_sync import StartGuestSyncs, SyncGuests
from compute.workflows.hosts import CheckHosts, SyncHostRecords
from compute.workflows.inspection import Inspect, InspectHosts
from compute.workflows.live_migration import LiveMigrate
from compute.workflows.networking import AttachInterface, DetachInterface, RefreshNetwork
from compute.workflows.power import HardReboot, Pause, Resume, SoftReboot, Start, Stop, Suspend, Unpause
from compute.workflows.purge import PurgeCell
from compute.workflows.rebuilding import Evacuate, Rebuild
from compute.workflows.resizing import ColdMigrate, ConfirmResize, Resize, RevertResize
from compute.workflows.restoring import RefreshRestoreData
from compute.workflows.security import AnnounceRules, EnforceRules, WatchRules
from compute.workflows.shelving import Offload, Shelve, Unshelve
from compute.workflows.snapshots import Backup, Snapshot

attach_interface = task_of(AttachInterface)
backup = task_of(Backup)
cold_migrate = task_of(ColdMigrate)
confirm_resize = task_of(ConfirmResize)
delete = task_of(Delete)
deliver = task_of(Deliver)
detach_interface = task_of(DetachInterface)
drain = task_of(DrainHost)
enforce_rules = task_of(EnforceRules)
evacuate = task_of(Evacuate)
hard_reboot = task_of(HardReboot)
inspect_host = task_of(Inspect)
live_migrate = task_of(LiveMigrate)
offload = task_of(Offload)
pause = task_of(Pause)
rebuild = task_of(Rebuild)
refresh_network = task_of(RefreshNetwork)
resize = task_of(Resize)
restore = task_of(Restore)
resume = task_of(Resume)
revert_resize = task_of(RevertResize)
shelve = task_of(Shelve)
snapshot = task_of(Snapshot)
soft_delete = task_of(SoftDelete)
soft_reboot = task_of(SoftReboot)
spawn = task_of(Spawn)
start = task_of(Start)
stop = task_of(Stop)
survey = task_of(SyncGuests)
suspend = task_of(Suspend)
unpause = task_of(Unpause)
unshelve = task_of(Unshelve)

# Reconcilers, which repeat for ever.
announce_rules = task_of(AnnounceRules)
check_hosts = task_of(CheckHosts)
inspect_hosts = task_of(InspectHosts)
keep_copies = task_of(RefreshRestoreData)
mend_hosts = task_of(SyncHostRecords)
purge = task_of(PurgeCell)
reclaim = task_of(Reclaim)
survey_hosts = task_of(StartGuestSyncs)
watch_rules = task_of(WatchRules)
