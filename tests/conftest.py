"""Fixtures live in tests/kit, one subject to a module."""

from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.kit.cloud",
    "tests.kit.hosts",
    "tests.kit.compute",
    "tests.kit.libvirt",
    "tests.kit.live",
    "tests.kit.workers",
    "tests.kit.options",
    "tests.kit.people",
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
