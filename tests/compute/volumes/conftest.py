import pytest


@pytest.fixture(autouse=True)
def _with_storage(storage):
    """Every test here has the simulated back end."""
