"""Make a simulated host misbehave, for every process at once.

inject(host, "spawn", Effect.FAIL, times=1)     # Any method of `Driver`.
inject(host, EVERY_CALL, Effect.UNREACHABLE)    # A dead host.
inject(host, "shut_down", Effect.IGNORE)        # A guest that takes no notice.
inject(host, "receive", Effect.FAIL)            # As the destination of a copy or a migration.
inject(host, "migration", Effect.IGNORE)        # Its migrations stand still; with FAIL they break.
inject(host, "converge", Effect.IGNORE)         # They keep sending, and never catch up with their guests.
inject(host, "post_copy", Effect.IGNORE)        # They stand still once they have switched.
"""

from django.db import models

from compute.drivers import HostSpec
from compute.drivers.simulator import Effect
from compute.models import Host, SimulatedFault

EVERY_CALL = "*"


def inject(host: Host, call: str, effect: Effect = Effect.FAIL, *, times: int | None = None) -> None:
    SimulatedFault.objects.using(host.cell).create(host=host.name, call=call, effect=effect, times=times)


def clear(host: Host) -> None:
    SimulatedFault.objects.using(host.cell).filter(host=host.name).delete()


def troubled_hosts(cell: str) -> set[str]:
    """The names of the hosts with any fault. Every other simulated host of the cell would answer a ping."""
    return set(SimulatedFault.objects.using(cell).values_list("host", flat=True))


def effect_on(host: HostSpec, call: str) -> Effect | None:
    """The fault that this call meets, which uses up one of its `times`."""
    for fault in SimulatedFault.objects.using(host.cell).filter(host=host.name):
        if fault.call not in (call, EVERY_CALL):
            continue
        left = SimulatedFault.objects.using(host.cell).filter(pk=fault.pk, times__gt=0)
        if fault.times is None or left.update(times=models.F("times") - 1):
            return Effect(fault.effect)
    return None
