"""Fixtures live in tests/kit, one subject to a module."""

import pytest
from hypothesis import HealthCheck, settings

from cloudsite.cli import collect_less_often

pytest_plugins = [
    "tests.kit.ceph",
    "tests.kit.chassis",
    "tests.kit.cloud",
    "tests.kit.hosts",
    "tests.kit.compute",
    "tests.kit.consoles",
    "tests.kit.failures",
    "tests.kit.live",
    "tests.kit.libvirt",
    "tests.kit.workers",
    "tests.kit.options",
    "tests.kit.ovn",
    "tests.kit.people",
    "tests.kit.volumes",
]

collect_less_often()
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


SHARED_CLOUDS = {"postgres_cloud", "embedded_cloud", "live_cloud"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs a whole file, and all the files that share a lab or a cloud, to start each once."""
    groups = {item.path: "up" for item in items if SHARED_CLOUDS.intersection(item.fixturenames)}
    for lab in ("packets", "libvirt"):
        groups |= {item.path: lab for item in items if item.get_closest_marker(lab)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.nodeid.partition("::")[0])))
