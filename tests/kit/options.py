import json
from itertools import count

import pytest


@pytest.fixture
def set_option(monkeypatch):
    """`set_option(CELL_TIMEOUT, 0.5)`, for this test and for the workers that it starts afterwards."""
    return lambda option, value: monkeypatch.setenv(option.variable, str(value))


@pytest.fixture
def set_policy(settings, tmp_path):
    """`set_policy({"get_image": "!"})` puts a policy file in force. It takes a file's own text too."""
    numbers = count()

    def write(rules):
        path = tmp_path / f"policy-{next(numbers)}.yaml"  # A new name, since each is read once.
        path.write_text(rules if isinstance(rules, str) else json.dumps(rules))
        settings.POLICY_FILE = str(path)

    return write
