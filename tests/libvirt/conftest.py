"""Two hosts' drivers and a guest. A module that runs on the simulator too has its own `pair`."""

import pytest

from compute.store.drivers import driver_for
from tests.libvirt.building import guest_from


@pytest.fixture
def pair(real_hosts):
    return real_hosts


@pytest.fixture
def here(pair):
    return driver_for(pair[0])


@pytest.fixture
def elsewhere(pair):
    return pair[1]


@pytest.fixture
def there(elsewhere):
    return driver_for(elsewhere)


@pytest.fixture
def guest(image):
    return guest_from(image)
