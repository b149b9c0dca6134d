import pytest

from cloudsite.console.queries import matching
from cloudsite.identity.models import Project
from tests.console.test_pages import names_in
from tests.console.visiting import Visitor
from tests.kit.compute import act
from tests.kit.volumes import make_volume

FOUND = [
    ("Café", "CAFE"),
    ("cafe", "café"),
    ("Cafe\u0301 x", "café x"),
    ("Łódź", "lodz"),
    ("Шлюз", "Шлюз".swapcase()),
]
FOUND += [
    ("a.b[1]", ".B["),
    ("50%\\", "%\\"),
    ("数据库", "据"),
    ("ΟΔΌΣ", "οδος"),
    ("Straße", "STRAße"),
    ("a b-c", "a b-"),
]


@pytest.mark.parametrize(("name", "typed"), FOUND)
def test_a_name_is_found_in_any_case_and_with_any_accents(cloud, name, typed):
    Project.objects.bulk_create(Project(name=each) for each in (name, "ax", "zzz"))
    assert [each.name for each in Project.objects.filter(matching.name(typed))] == [name]
    assert matching.fits(typed, name) and not matching.fits(typed, "ax")


def test_the_short_ids_that_pages_show_are_found(admin, member, stranger, boot, storage):
    server, volume = boot(member, name="Zürich"), make_volume(member, name="data")
    request = act(member, server, "os-stop")["X-OpenStack-Request-Id"]
    visitor = Visitor(admin)
    for typed in (server[:8], server[:13].upper(), "zurich"):
        assert names_in(visitor.panel("servers", q=typed)) == ["Zürich"]
        assert f"/servers/{server}" in visitor.panel("found", **{"for": typed})
        assert server not in Visitor(stranger).panel("found", **{"for": typed})
    assert f"/volumes/{volume.pk}" in visitor.panel("found", **{"for": str(volume.pk)[:8]})
    assert f"/projects/{member.project_id}" in visitor.panel("found", **{"for": member.project_id[:8]})
    assert "compute.stop" in visitor.panel("work", q=request[:12])
    assert "Stop by demo" in visitor.panel("work", q=request[:12])


def test_a_long_near_miss_is_no_more_work_than_a_short_one():
    assert not matching.fits("1" * 200 + "2", "1" * 255)
