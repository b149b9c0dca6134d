"""What a local cloud uses, over all of its processes: databases and broker included."""

import contextlib

import psutil


def memory_mib(cloud):
    """Proportional set size, so that a page which several processes share counts once."""
    return sum(_read(cloud, lambda process: process.memory_full_info().pss)) / 2**20


def cpu_seconds(cloud):
    """Since the start. A child that has ended is counted by its parent."""
    return sum(_read(cloud, lambda process: sum(process.cpu_times()[:4])))


def _read(cloud, measure):
    supervisor = psutil.Process(cloud.pid("api")).parent()
    for process in (supervisor, *supervisor.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            yield measure(process)
