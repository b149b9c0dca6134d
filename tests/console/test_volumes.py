from cloudsite.images.models import Image
from cloudsite.volumes.models import Backend, Snapshot, Volume
from tests.console.visiting import Visitor
from tests.kit.compute import check_books
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume


def test_a_volume_is_made_used_copied_reverted_and_deleted(member, boot, storage):
    def do(dialog, id=(), **fields):
        visitor.ask(dialog, id, **fields)
        run_operations()

    server, visitor = boot(member, name="db"), Visitor(member)
    do("create-volume", name="data", size=1)
    volume = Volume.objects.get().pk
    do("attach-volume", volume, server="db", goes_with_it=True)
    assert "data In-use 1 GiB db /dev/vdb" in visitor.read("/volumes").replace("on db ", "")
    assert (
        "These volumes are destroyed too, unless they have snapshots: data."
        in visitor.open("delete-servers", server).text
    )
    do("keep-volume", volume, goes_with_it=False)
    assert "are kept: data." in visitor.open("delete-servers", server).text
    assert "Detach it first" in visitor.ask("delete-volume", volume, status=409)
    assert "must be over 1" in visitor.ask("extend-volume", volume, status=400, size=1)
    do("extend-volume", volume)
    do("snapshot-volume", volume, name="monday")
    monday = Snapshot.objects.get().pk
    assert "must be detached" in visitor.ask("revert-volume", monday, status=409)
    do("detach-volume", volume)
    do("revert-volume", monday)
    do("edit-snapshot", monday, description="Good")
    do("copy-snapshot", monday, name="restored")
    do("clone-volume", volume)
    do("upload-volume", volume, name="golden")
    do("edit-volume", volume, name="old")
    do("add-volume", server, volume="restored")
    assert Image.objects.get(name="golden").status == "active" and "restored" in visitor.read(
        f"/servers/{server}"
    )

    form = visitor.open("delete-volume", volume)
    assert "destroys its 2 GiB of data, and 1 snapshot of it" in form.text
    do("snapshot-volume", volume, name="tuesday")
    assert "latest snapshot" in visitor.open("revert-volume", monday).text
    do("delete-snapshot", monday)
    assert "tuesday" in form.send(409)
    form.send()
    run_operations()
    assert dict(Volume.objects.values_list("name", "status")) == {
        "restored": "in-use",
        "data-copy": "available",
    }
    check_books()


def test_a_member_finds_no_volume_of_another_project(member, stranger, storage):
    theirs, visitor = make_volume(stranger, name="theirs"), Visitor(member)
    Visitor(stranger).ask("snapshot-volume", theirs.pk)
    assert "theirs" not in visitor.read("/volumes") + visitor.read("/snapshots") + visitor.panel(
        "found", **{"for": "heir"}
    )
    for panel in ("volume", "snapshots"):
        visitor.panel(panel, 404, id=theirs.pk)
    visitor.do("delete-volume", theirs.pk, status=404)


def test_a_back_end_shows_its_capacity_and_its_trouble(admin, storage):
    visitor, name = Visitor(admin), Backend.objects.get().name
    make_volume(admin, size=3)
    Backend.objects.update(total_bytes=100 * 2**30, free_bytes=5 * 2**30)
    assert "95 GiB of 100 GiB 1 3 GiB" in visitor.read("/backends") and "is 95% full" in visitor.read("/")
    visitor.ask("disable-backend", name)
    assert "no storage that takes volumes" in visitor.open("create-volume").text
    visitor.do("enable-backend", name)
    assert "size" in visitor.open("create-volume").values
    Backend.objects.update(problem="No answer.")
    assert f"Back end {name} is down No answer." in visitor.read("/")
