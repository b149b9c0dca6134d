import pytest


@pytest.fixture
def set_option(monkeypatch):
    """`set_option(CELL_TIMEOUT, 0.5)`, for this test and for the workers that it starts afterwards."""
    return lambda option, value: monkeypatch.setenv(option.variable, str(value))
