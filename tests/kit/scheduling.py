"""How a run in several processes shares out the tests: in groups, of which the slowest start first."""

from collections import Counter

import pytest

SHARED_CLOUDS = {"postgres_cloud", "embedded_cloud", "live_cloud"}
LABS = {"packets": "_ovn_lab", "libvirt": "lab"}
"""The fixture behind each marker."""
COSTS = {"extended": 20, "long": 20, "libvirt": 5, "packets": 5, "live": 5}
"""Roughly how many plain tests take as long as one with the marker."""

_running = []


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """One process runs a whole file, and all the files that share a lab or a cloud, to start each once."""
    groups = {item.path: "up" for item in items if SHARED_CLOUDS.intersection(item.fixturenames)}
    for lab in LABS:
        groups |= {item.path: lab for item in items if item.get_closest_marker(lab)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.nodeid.partition("::")[0])))
    yield
    if _is_one_of_several(config):
        costs = Counter()
        for item in items:
            costs[_group_of(item)] += max([1, *(COSTS.get(mark.name, 1) for mark in item.iter_markers())])
        items.sort(key=lambda item: (-costs[_group_of(item)], _group_of(item)))


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    if fixturedef.scope == "session" and fixturedef.argname in {*SHARED_CLOUDS, *LABS.values()}:
        _running.append((fixturedef, request))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """A lab or a cloud stops with its group. Idle, it would still poll until the run ends."""
    yield
    if nextitem and _is_one_of_several(item.config) and _group_of(nextitem) != _group_of(item):
        while _running:
            fixture, request = _running.pop()
            fixture.finish(request)


def _is_one_of_several(config):
    return config.getoption("loadgroup", False)


def _group_of(item):
    return item.get_closest_marker("xdist_group").args[0]
