"""Read the limits that a flavor puts on a guest's devices. The ranges are libvirt's."""

import re
from collections.abc import Sequence

from compute.drivers.machine import Bandwidth, CpuLimits, DiskLimits, RandomDevice
from compute.hardware import keys
from compute.hardware.keys import Key
from compute.hardware.settings import Settings

_UINT32 = 2**32 - 1


def disk_limits(settings: Settings) -> DiskLimits:
    return DiskLimits(*_disk_rates(settings, keys.DISK_BYTES), *_disk_rates(settings, keys.DISK_IOPS))


def cpu_limits(settings: Settings) -> CpuLimits:
    quota = settings.get(keys.CPU_QUOTA)
    is_unlimited = quota is None or re.fullmatch("-[0-9]+", quota.word)
    return CpuLimits(
        shares=settings.number(keys.CPU_SHARES, 2, 2**18),
        period=settings.number(keys.CPU_PERIOD, 1000, 10**6),
        quota=0 if is_unlimited else settings.number(keys.CPU_QUOTA, 1000, 2**44 - 1),
    )


def bandwidth(settings: Settings, direction: Sequence[Key]) -> Bandwidth:
    average, peak, burst = direction
    limit = Bandwidth(
        average=settings.number(average, 1, _UINT32),
        peak=settings.number(peak, 1, _UINT32),
        burst=settings.number(burst, 1, _UINT32 // 1024),
    )
    if not limit.average and (limit.peak or limit.burst):
        raise settings[peak if limit.peak else burst].refusal(f"It needs {average.flavor} too.")
    if 0 < limit.peak < limit.average:
        raise settings[peak].conflict(settings[average], "A peak cannot be below the average.")
    return limit


def random_device(settings: Settings) -> RandomDevice | None:
    rate, period = (settings.number(key, 1, _UINT32) for key in (keys.RNG_BYTES, keys.RNG_PERIOD))
    if not settings.boolean(keys.RNG_ALLOWED, default=True):
        return None
    return RandomDevice(rate, period or 1000) if rate else RandomDevice()


def _disk_rates(settings: Settings, kinds: Sequence[Key]) -> list[int]:
    read, write, total = rates = [settings.number(key, 1, 10**15) for key in kinds]
    if total and (read or write):
        other = settings[kinds[0] if read else kinds[1]]
        raise settings[kinds[2]].conflict(other, "Limit either the total, or reads and writes.")
    return rates
