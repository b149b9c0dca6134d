"""What the rows and the back ends hold, and the rules that bind them when no work is under way."""

from cloudsite.audit.store import storage
from cloudsite.volumes.models import Backend, Message, Snapshot, Volume
from cloudsite.volumes.states import AT_REST, FOLLOWS_ATTACHMENT
from cloudsite.volumes.store import backends, rows, snapshots, volumes
from cloudsite.volumes.workflows.backends import Sweep
from tests.kit.operations import run_operations


def disks(backend):
    return backends.driver_for(backend).disks()


def status(row):
    """None once it is gone."""
    return type(row).objects.filter(pk=row.pk).values_list("status", flat=True).first()


def causes(row):
    return list(
        Message.objects.filter(resource_id=row.pk).order_by("created_at").values_list("text", flat=True)
    )


def take_snapshot(volume, *, run=True):
    snapshot = snapshots.create(volume, volume.user_id, force=True)
    if run:
        run_operations()
    return snapshot


def remove(*doomed):
    for volume in Volume.objects.filter(pk__in=[each.pk for each in doomed]):
        volumes.delete(volume, cascade=True)
    run_operations()


def sweep():
    for backend in Backend.objects.all():
        Sweep.start_on(backend)
    run_operations()


def check_volumes():
    for model in (Volume, Snapshot):
        assert not model.objects.exclude(copying_from=None).exists()
    for volume in Volume.objects.filter(status__in=AT_REST):
        attachment = rows.attachment_of(volume)
        assert volume.status == FOLLOWS_ATTACHMENT[attachment and attachment.status]
        assert not volume.growing_by


def check_disks():
    """A sweep leaves only the disks that rows name, and cached images."""
    if not Backend.objects.exists():
        return
    sweep()
    faults, gaps = storage.examine()
    assert ([each.finding for each in faults.values()], gaps) == ([], [])
    named = {disk for model in (Volume, Snapshot) for disk in model.objects.values_list("disk", flat=True)}
    for backend in Backend.objects.all():
        assert {name for name in disks(backend) if not name.startswith(("image-", "probe"))} <= named
