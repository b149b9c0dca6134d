"""Make a simulated host misbehave, for every process at once.

inject(host, "spawn", Effect.FAIL, times=1)     # Any method of `Driver`.
inject(host, EVERY_CALL, Effect.UNREACHABLE)    # A host that refuses connections. Its guests run on.
inject(host, "shut_down", Effect.IGNORE)        # A guest that takes no notice.
inject(host, "receive", Effect.FAIL)            # As the destination of a copy or a migration.
inject(host, "migration", Effect.IGNORE)        # Its migrations stand still; with FAIL they break.
inject(host, "converge", Effect.IGNORE)         # They keep sending, and never catch up with their guests.
inject(host, "post_copy", Effect.IGNORE)        # They stand still once they have switched.
"""

from django.db import models
from django.dispatch import receiver

from cloudsite.core import simulated_power
from cloudsite.core.db import transaction
from cloudsite.core.db.prepared import Param, Prepared
from compute.drivers import HostSpec
from compute.drivers.simulator import Effect
from compute.models import Host, HostMapping, SimulatedFault, SimulatedGuest
from compute.states import Power

EVERY_CALL = "*"
NO_POWER = "power"
"""In place of a call. It comes before any other fault, and only `switch_power` adds or removes it."""

_OF_HOST = Prepared(lambda: SimulatedFault.objects.filter(host=Param("host", models.CharField())))


def inject(host: Host, call: str, effect: Effect = Effect.FAIL, *, times: int | None = None) -> None:
    SimulatedFault.objects.using(host.cell).create(host=host.name, call=call, effect=effect, times=times)


def clear(host: Host) -> None:
    SimulatedFault.objects.using(host.cell).filter(host=host.name).exclude(call=NO_POWER).delete()


def freeze(host: Host) -> None:
    """Cut it off: every call hangs, and its guests run on."""
    inject(host, EVERY_CALL, Effect.HANG)


def thaw(host: Host) -> None:
    SimulatedFault.objects.using(host.cell).filter(
        host=host.name, call=EVERY_CALL, effect=Effect.HANG
    ).delete()


def is_off(host: Host) -> bool:
    return SimulatedFault.objects.using(host.cell).filter(host=host.name, call=NO_POWER).exists()


def forget(mapping: HostMapping) -> None:
    """Or the next host of that name would be born with them."""
    SimulatedFault.objects.using(mapping.cell).filter(host=mapping.name).delete()


@receiver(simulated_power.switched)
def switch_power(host: str, *, on: bool, **_: object) -> None:
    """The guests die with their host, and do not start with it."""
    for cell in HostMapping.objects.filter(name=host).values_list("cell", flat=True):
        with transaction(cell):
            was_off = SimulatedFault.objects.filter(host=host, call=NO_POWER).delete()[0]
            if not on:
                SimulatedFault.objects.create(host=host, call=NO_POWER, effect=Effect.UNREACHABLE)
            if was_off or not on:  # At both ends, for a call that was under way when the power went.
                guests = SimulatedGuest.objects.filter(host=host)
                guests.filter(power__in=(Power.RUNNING, Power.PAUSED)).update(
                    power=Power.SHUTDOWN, lost_power=True
                )
                guests.exclude(power=Power.SUSPENDED).update(
                    power=Power.SHUTDOWN, migration_started_at=None, migration_forced=False, post_copy=None
                )


def troubled_hosts(cell: str) -> set[str]:
    """The names of the hosts with any fault. Every other simulated host of the cell would answer a ping."""
    return set(SimulatedFault.objects.using(cell).values_list("host", flat=True))


def effect_on(host: HostSpec, call: str) -> Effect | None:
    """The fault that this call meets, which uses up one of its `times`."""
    faults = _OF_HOST.all(host.cell, host=host.name)
    if any(fault.call == NO_POWER for fault in faults):
        return Effect.UNREACHABLE
    for fault in faults:
        if fault.call not in (call, EVERY_CALL):
            continue
        left = SimulatedFault.objects.using(host.cell).filter(pk=fault.pk, times__gt=0)
        if fault.times is None or left.update(times=models.F("times") - 1):
            return Effect(fault.effect)
    return None
