"""All that another app may call of the Block Storage service. Only what takes a caller authorises.

    with transaction(CONTROL):
        service.reserve(server_id, volume, Use(), local_devices)    # Now nobody else can have it.
    if service.begin_use(server_id):                                # False while it is being made or copied.
        give(service.disks_of(server_id))
        service.mark_attached(server_id)
    service.release(server_id)                                      # Once the host has let go.

Every write joins the caller's transaction on the control database, if there is one.
"""

from cloudsite.volumes import policies
from cloudsite.volumes.actions.orders import SINCE_RELEASE, Order, require_fit, resolve
from cloudsite.volumes.actions.servers import Wanted, plan_boot, root_image_metadata, snapshot_all
from cloudsite.volumes.actions.snapshots import create as create_snapshot
from cloudsite.volumes.actions.snapshots import delete as delete_snapshot
from cloudsite.volumes.actions.storage import (
    add_backend,
    ceph_access,
    change_access,
    check_backend,
    directory_access,
    give_up_backend,
    remove_backend,
    set_backend_disabled,
    set_backend_fault,
)
from cloudsite.volumes.actions.volumes import create as create_volume
from cloudsite.volumes.actions.volumes import delete as delete_volume
from cloudsite.volumes.drivers.errors import StorageError
from cloudsite.volumes.drivers.protocol import GIB, Access, CephAccess, DirectoryAccess, SimulatedAccess
from cloudsite.volumes.drivers.simulator import Fault
from cloudsite.volumes.errors import InvalidVolume
from cloudsite.volumes.models import Attachment, Backend, HostCheck, Snapshot, Volume
from cloudsite.volumes.queries.lists import SNAPSHOTS, VOLUMES, Search
from cloudsite.volumes.queries.lookups import get_snapshot, get_volume
from cloudsite.volumes.queries.storage import backend_usage, every_backend, get_backend
from cloudsite.volumes.states import AttachStatus
from cloudsite.volumes.store.attachments import (
    Use,
    begin_detach,
    begin_use,
    detach,
    end_quarantines,
    mark_attached,
    quarantine,
    release,
    report,
    require_no_quarantine,
    reserve,
    set_delete_on_termination,
    spare,
)
from cloudsite.volumes.store.disks import (
    Disk,
    Quarantined,
    attachments_of,
    backends_by_server,
    backends_of,
    copy_at_rest,
    disks_of,
    given_disks,
    has_clients,
    hosts_with_quarantines,
    lane_of,
    make_blank,
    quarantined,
)
from cloudsite.volumes.store.quotas import OverQuota
from cloudsite.volumes.store.recovery import drop_replacements
from cloudsite.volumes.store.restores import hold as hold_volumes
from cloudsite.volumes.store.restores import is_on as are_on_hold
from cloudsite.volumes.store.servers import (
    Attached,
    BootPlan,
    attached_to,
    attachment_of,
    can_reimage,
    has_stray_volume,
    has_volumes,
    holds_volumes,
    is_being_reimaged,
    last_failure,
    lock_attachment,
    reserve_for_boot,
    root_volume,
    unreserve,
)
from cloudsite.volumes.store.storage import (
    forget_host_checks,
    has_own_type,
    host_checks,
    probe_disk,
    record_host_check,
    working_backends,
)
from cloudsite.volumes.store.volumes import image_properties, reimage
from cloudsite.volumes.workflows.waiting import Runner
