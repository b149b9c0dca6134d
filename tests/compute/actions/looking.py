"""What these tests set up and look at, beyond tests.kit.compute."""

from django.utils import timezone

from cloudsite.images.models import Image, Status
from compute.models import Host, Migration, SimulatedGuest
from compute.store import simulated_faults as faults
from compute.workflows.guest_sync import StartGuestSyncs, SyncGuests
from placement import service as placement
from tests.kit.compute import compute, record
from tests.kit.operations import reconcile, run_operations


def host_of(server):
    row = record(server)
    return Host.objects.using(row.cell).get(name=row.host)


def neighbour_of(server):
    row = record(server)
    return Host.objects.using(row.cell).exclude(name=row.host).get()


def guest(server):
    row = record(server)
    return SimulatedGuest.objects.using(row.cell).get(uuid=server, host=row.host)


def claimed_ram(server):
    return sum(each.get("MEMORY_MB", 0) for each in placement.holding(server).allocations.values())


def used_ram(person):
    return compute(person).get("/limits", status=200).json()["limits"]["absolute"]["totalRAMUsed"]


def migration_statuses(server):
    moves = Migration.objects.using(record(server).cell).filter(server=server)
    return list(moves.order_by("pk").values_list("status", flat=True))


def images_of(server):
    """Those made from it, oldest first, as (name, status)."""
    made = Image.objects.filter(properties__instance_uuid=server).exclude(status=Status.DELETED)
    return list(made.order_by("created_at").values_list("name", "status"))


def change_host(admin, host, **settings):
    compute(admin).put(f"/os-services/{host.service_uuid}", settings, status=200)


def bring_back(admin, host):
    change_host(admin, host, forced_down=False)
    SyncGuests.start_on(host.cell, host.name)
    run_operations()


def silence(host, *, noticed=True):
    """It stops answering, and its guests run on. Once `noticed`, it has failed its checks."""
    faults.inject(host, faults.EVERY_CALL, faults.Effect.UNREACHABLE)
    if noticed:
        Host.objects.using(host.cell).filter(name=host.name).update(unreachable_since=timezone.now())


def heal(host):
    """It answers again, and the cell's hosts have their next survey."""
    faults.clear(host)
    Host.objects.using(host.cell).filter(pk=host.pk).update(unreachable_since=None)
    reconcile(StartGuestSyncs, host.cell)
    run_operations()


def guests(server):
    """The power of each guest that it has, by the host's name."""
    rows = SimulatedGuest.objects.using(record(server).cell).filter(uuid=server)
    return dict(rows.values_list("host", "power"))
