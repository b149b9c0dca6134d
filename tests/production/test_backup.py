import hashlib
from types import SimpleNamespace

import pytest

from cloudsite.backup import actions
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.images import store
from cloudsite.local.ports import LOOPBACK, free_port
from tests.kit.live import LiveClient
from tests.production.site import Site


@pytest.mark.live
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


def test_with_a_cell_down_no_half_backup_is_left(fragile_cloud, tmp_path):
    with fragile_cloud.outage("cell2", "frozen"), pytest.raises(DatabaseUnavailable, match="cell2"):
        actions.take(tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


def test_a_folder_in_the_image_store_does_not_stop_a_backup(cloud, set_option, tmp_path):
    (tmp_path / "images" / "lost+found").mkdir(parents=True)
    (tmp_path / "images" / "an.image").write_bytes(b"data")
    set_option(store.DIRECTORY, str(tmp_path / "images"))
    taken = actions.take(tmp_path / "backup")
    assert [name for name in taken.checksums if not name.endswith(".dump")] == ["images/an.image"]
