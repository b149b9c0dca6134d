import pytest

from cloudsite.core.operations.workflow import kinds
from tests.core.samples import Errand


@pytest.fixture
def errands(cloud, monkeypatch):
    monkeypatch.setitem(kinds, Errand.kind, Errand)
