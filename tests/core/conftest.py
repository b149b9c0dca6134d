import pytest

from cloudsite.core.operations.workflow import kinds
from tests.core.samples import Errand, Parent


@pytest.fixture
def errands(cloud, monkeypatch):
    monkeypatch.setitem(kinds, Errand.kind, Errand)
    monkeypatch.setitem(kinds, Parent.kind, Parent)
