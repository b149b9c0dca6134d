"""The contracts of `tests/contracts.py` notice what they are for."""

from types import SimpleNamespace

import pytest

from tests.contracts import NoQueries, RowWriters


def breaks(contract, layers, file, source, tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / file).write_text(f"from app.store import flavors\n{source}")
    monkeypatch.chdir(tmp_path)
    graph = SimpleNamespace(modules={"app.store.flavors"})
    return not contract("", {}, {"containers": ["app"], "layers": layers}).check(graph, False).kept


@pytest.mark.parametrize(
    ("file", "source", "broken"),
    [
        ("actions.py", "flavor.save()", True),
        ("workflows.py", "Flavor.objects.using(cell).create(name='a')", True),
        ("models.py", "rows.update(name='a')", True),
        ("loose.py", "rows.delete()", True),
        ("actions.py", "flavors.update(name='a'); names.update(others)", False),
        ("store.py", "flavor.save()", False),
    ],
)
def test_only_a_store_may_write(file, source, broken, tmp_path, monkeypatch):
    assert breaks(RowWriters, ["store"], file, source, tmp_path, monkeypatch) is broken


@pytest.mark.parametrize(
    ("file", "source", "broken"),
    [
        ("api.py", "Flavor.objects", True),
        ("api.py", "rows.filter(a=1)", True),
        ("queries.py", "Flavor.objects", False),
    ],
)
def test_an_api_may_build_no_query(file, source, broken, tmp_path, monkeypatch):
    assert breaks(NoQueries, ["api"], file, source, tmp_path, monkeypatch) is broken
