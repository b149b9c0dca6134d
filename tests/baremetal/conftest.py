import pytest

from tests.baremetal.building import ironic


@pytest.fixture
def api(admin):
    """The Bare Metal API at 1.60, as an administrator."""
    return ironic(admin)
