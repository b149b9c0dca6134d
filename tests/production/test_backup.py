import hashlib
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from cloudsite.backup import actions, contents, dumps
from cloudsite.core.db import cells
from cloudsite.core.errors import CloudError
from cloudsite.images.drivers import files as image_files
from cloudsite.local.ports import LOOPBACK, free_port
from compute.models import Host
from tests.kit.hosts import add_host
from tests.kit.live import LiveClient
from tests.production.site import Site


@pytest.mark.live
@pytest.mark.long
def test_a_backup_of_a_running_cloud_restores_whole_elsewhere(live_cloud, cloud, tmp_path):
    made, owner = live_cloud.folder.read_cloud(), live_cloud.new_project()
    servers = {owner.boot(f"kept-{number}") for number in range(2)}
    backup = tmp_path / "backup"
    live_cloud.manage("backup", backup)

    def empty(name):
        if not made.postgres:
            return f"sqlite://{tmp_path}/{name}.sqlite3"
        cloud.cluster.create_database(f"restored_{name}")
        return cloud.cluster.url(f"restored_{name}")

    restore = ["restore", backup, *(f"--cell={name}={empty(name)}" for name in made.database_names[1:])]
    with Site(tmp_path / "site", empty("control")) as site:
        assert "CLOUDSITE_SECRET_KEY must be the one" in site.refusal(*restore)
        site.set(secret_key=made.secret_key)
        assert "cell0 is not empty" in site.refusal("restore", backup)
        site.manage(*restore)

        port = free_port()
        site.start(
            "api", "serve", f"--bind={LOOPBACK}:{port}", "--workers=1", "--run-operations", ready="Booting"
        )
        again = LiveClient(
            SimpleNamespace(url=f"http://{LOOPBACK}:{port}"), owner.user, owner.password, owner.project
        )
        assert {
            each["id"] for each in again.get("/compute/v2.1/servers", expect=200).json()["servers"]
        } == servers
        image = again.get("/image/v2/images?name=hello", expect=200).json()["images"][0]
        assert (
            hashlib.sha512(again.get(f"/image{image['file']}", expect=200).content).hexdigest()
            == image["os_hash_value"]
        )
        again.delete_server(again.boot("new"))

        (backup / "cell1.dump").write_bytes(b"")
        assert "damaged: cell1.dump" in site.refusal(*restore)
    for server in servers:
        owner.delete_server(server)


@pytest.mark.parametrize("how", ["stopped", "frozen"])
def test_with_a_cell_down_the_rest_is_saved_and_the_command_fails(fragile_cloud, tmp_path, how):
    with fragile_cloud.outage("cell2", how), pytest.raises(CommandError, match="lacks cell2") as failure:
        call_command("backup", tmp_path / "backup")
    found = contents.read(tmp_path / "backup")
    assert (list(found.vendors), list(found.missing)) == (["control", "cell0", "cell1"], ["cell2"])
    assert failure.value.returncode == 4


def test_a_cell_that_dies_while_it_is_dumped_is_missing_too(fragile_cloud, tmp_path, monkeypatch):
    with ExitStack() as outage:

        def dump(alias, *arguments, real=dumps.dump):
            if alias == "cell2":
                outage.enter_context(fragile_cloud.outage("cell2", "stopped"))
            real(alias, *arguments)

        monkeypatch.setattr(dumps, "dump", dump)
        assert list(actions.take(tmp_path / "backup").missing) == ["cell2"]
    assert not (tmp_path / "backup" / "cell2.dump").exists()


@pytest.mark.parametrize("file", ["images/an.image", "control.dump", "backup.json"])
def test_a_full_disk_gives_the_cause_and_leaves_no_backup(cloud, tmp_path, monkeypatch, file):
    image_files.directory().mkdir()
    (image_files.directory() / "an.image").write_bytes(b"data")
    full = tmp_path / "backup" / file

    def copy_images(source, target, real=actions._copy_images):
        if not target.exists():
            target.mkdir()
            full.symlink_to("/dev/full")
        real(source, target)

    monkeypatch.setattr(actions, "_copy_images", copy_images)
    with pytest.raises(CloudError, match="No space left on device"):
        actions.take(tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


def test_a_url_with_several_hosts_is_backed_up_and_restored(cloud, tmp_path):
    def behind_a_dead_host(url):
        login, _, server = url.partition("@")
        return f"{login}@{LOOPBACK}:{free_port()},{server}?target_session_attrs=read-write"

    add_host("kept")
    cells.move("cell1", behind_a_dead_host(cloud.urls["cell1"]))
    assert actions.take(tmp_path / "backup").missing == {}
    actions.restore(tmp_path / "backup", {"cell1": behind_a_dead_host(cloud.new_database())}, "cell1")
    assert Host.objects.using("cell1").get().name == "kept"


def test_a_folder_in_the_image_store_does_not_stop_a_backup(cloud, set_option, tmp_path):
    (tmp_path / "images" / "lost+found").mkdir(parents=True)
    (tmp_path / "images" / "an.image").write_bytes(b"data")
    set_option(image_files.DIRECTORY, str(tmp_path / "images"))
    taken = actions.take(tmp_path / "backup")
    assert [name for name in taken.checksums if not name.endswith(".dump")] == ["images/an.image"]
