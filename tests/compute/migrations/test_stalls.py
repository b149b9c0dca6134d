"""What counts as progress. Each case is a migration's figures, second by second."""

from itertools import chain, count, cycle, islice

import pytest

from compute.drivers import MigrationProgress, Phase
from compute.workflows.migration_stalls import StallWatch

MIB, GIB, LIMIT = 2**20, 2**30, 180


def given_up_at(looks):
    watch = StallWatch(0)
    for second, progress in enumerate(islice(looks, 3000)):
        if watch.is_stalled(progress, second, LIMIT):
            return second
    return None


def disk(remaining, total):
    return MigrationProgress(Phase.RUNNING, disk_total=total, disk_remaining=remaining)


def passes(*gibibytes):
    """Over 64 GiB of memory, at 128 MiB a second."""
    for size in gibibytes:
        for remaining in range(int(size * GIB), 0, -128 * MIB):
            yield MigrationProgress(Phase.RUNNING, memory_total=64 * GIB, memory_remaining=remaining)


def test_a_big_disk_that_is_copied_slowly_and_steadily_goes_on():
    assert given_up_at(disk(2048 * GIB - second * MIB, 2048 * GIB) for second in count()) is None


def test_a_big_disk_that_is_counted_after_a_small_one_goes_on():
    big = (disk(500 * GIB - second * 10 * MIB, 501 * GIB) for second in count())
    assert given_up_at(chain([disk(GIB, GIB), disk(0, GIB)], big)) is None


def test_long_passes_go_on_while_each_is_shorter_than_the_last():
    assert given_up_at(passes(64, 48, 36, 27, 20)) is None


@pytest.mark.parametrize(
    ("looks", "last_progress"),
    [
        pytest.param(cycle([MigrationProgress(Phase.RUNNING)]), 0, id="it never begins"),
        pytest.param(cycle([disk(GIB, 2 * GIB)]), 0, id="the link is dead"),
        pytest.param(
            (disk(GIB + n * MIB, GIB + n * 9 * MIB) for n in count()), 0, id="the disk is rewritten"
        ),
        pytest.param(passes(64, *[4] * 100), 512 + 32, id="the memory is rewritten"),
    ],
)
def test_one_that_gets_no_closer_is_given_up_in_minutes(looks, last_progress):
    assert given_up_at(looks) == pytest.approx(last_progress + LIMIT, abs=2)
