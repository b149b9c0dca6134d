"""Arrange a guest's vCPUs in sockets, cores and threads."""

from collections.abc import Iterator, Sequence
from math import isqrt

from cloudsite.core.errors import BadRequest
from cloudsite.core.values import INT32
from compute.drivers.machine import Topology
from compute.hardware import keys
from compute.hardware.keys import Key, Source
from compute.hardware.settings import Setting, Settings

_Levels = Sequence[Setting | None]
"""For sockets, cores and threads."""


def topology_for(settings: Settings, vcpus: int) -> Topology | None:
    """Of those that fit, the one with the fewest threads and then the most sockets.

    An image may lower a flavor's numbers, and never raise them. If it names any of the three levels, or its
    maximum rules out the flavor's numbers, those are set aside.
    """
    flavors_most, images_most = _levels(settings, keys.MAX_TOPOLOGY)
    flavors, images = _levels(settings, keys.TOPOLOGY)
    most = [image or flavor for image, flavor in zip(images_most, flavors_most, strict=True)]
    if not any((*most, *flavors, *images)):
        return None
    for asked, limits in ((images_most, flavors_most), (images, flavors), (images, most)):
        for setting, limit in _excesses(asked, limits):
            raise setting.conflict(limit, "It may be lower, but not higher.")
    exact = images if any(images) or any(_excesses(flavors, images_most)) else flavors
    for shape in _shapes(vcpus):
        if all(map(_allows, shape, exact, most)):
            return None if shape[0] == vcpus else Topology(*shape)
    named = " and the ".join(str(each) for each in (*exact, *most) if each)
    raise BadRequest(
        f"No CPU topology fits the {named}. "
        f"Sockets times cores times threads must equal the flavor's {vcpus} vCPUs."
    )


def _levels(settings: Settings, levels: Sequence[Key]) -> Iterator[_Levels]:
    for source in (Source.FLAVOR, Source.IMAGE):
        given = (settings.of(source, key) for key in levels)
        yield [each if each and _count(each) else None for each in given]


def _count(setting: Setting) -> int:
    return setting.number(1, INT32)


def _excesses(asked: _Levels, limits: _Levels) -> Iterator[tuple[Setting, Setting]]:
    for setting, limit in zip(asked, limits, strict=True):
        if setting and limit and _count(setting) > _count(limit):
            yield setting, limit


def _allows(count: int, exact: Setting | None, most: Setting | None) -> bool:
    return (not exact or count == _count(exact)) and (not most or count <= _count(most))


def _shapes(vcpus: int) -> Iterator[tuple[int, int, int]]:
    small = [each for each in range(1, isqrt(vcpus) + 1) if vcpus % each == 0]
    divisors = sorted({*small, *(vcpus // each for each in small)})
    for threads in divisors:
        for cores in divisors:
            if vcpus % (cores * threads) == 0:
                yield vcpus // (cores * threads), cores, threads
