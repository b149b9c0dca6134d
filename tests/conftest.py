"""Fixtures live in tests/kit, one subject to a module."""

from hypothesis import HealthCheck, settings

from cloudsite.cli import collect_less_often

pytest_plugins = [
    "tests.kit.agents",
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
    "tests.kit.scheduling",
    "tests.kit.volumes",
]

collect_less_often()
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
