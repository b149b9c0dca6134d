"""`storage add` and `up --libvirt`, with real hosts."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from django.core.management import call_command

from cloudsite.core.errors import Conflict
from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually

pytestmark = pytest.mark.libvirt


def add_host(machine):
    return call_command("host", "add", machine.name, "--cell=cell1", f"--libvirt={machine.uri}")


@pytest.mark.long
def test_hosts_are_checked_whether_they_or_the_back_end_came_first(cloud, lab, ceph, share, tmp_path):
    first, second = lab.machines
    ceph.serve(first, second)
    add_host(first)
    os.chmod(share.path, 0o700)
    with pytest.raises(Conflict, match="real1: Its QEMU may not write"):
        call_command("storage", "add", "nfs", f"--directory={share.path}")
    os.chmod(share.path, 0o711)
    assert "These hosts reach it: real1." in call_command(
        "storage", "add", "nfs", f"--directory={share.path}"
    )
    pool = ceph.add_pool("checked").pool
    where = (f"--monitors={ceph.monitor}", f"--pool={pool}", f"--keyring={ceph.folder}/keyring")
    assert "reach it: real1." in call_command("storage", "add", "fast", *where, "--user=cloudsite")

    assert "Back end" not in add_host(second)

    listed = json.loads(call_command("storage", "list", "--json"))
    assert [each["hosts"] for each in listed] == [["real1", "real2"]] * 2
    assert (ceph.images(pool), os.listdir(share.path)) == ([], [".cloudsite"])


@pytest.mark.long
@pytest.mark.live
def test_up_keeps_volumes_in_its_folder_once_qemu_can_get_there(lab):
    options = ("--cells=1", f"--libvirt={lab.machines[0].uri}")
    # The lab's machines see /tmp.
    with tempfile.TemporaryDirectory(dir="/tmp") as home, LiveCloud(Path(home, "cloud"), *options) as cloud:
        assert "no storage for volumes" in cloud.output and f":x {home}`" in cloud.output
        os.chmod(home, 0o711)
        cloud.restart()
        assert "no storage for volumes" not in cloud.output

        made = cloud.member.post("/volume/v3/volumes", json={"volume": {"size": 1}}, expect=202)
        eventually((cloud.folder.volumes / f"volume-{made.json()['volume']['id']}").exists, "its file")
        assert cloud.folder.volumes.stat().st_mode & 0o007 == 0
        said = cloud.manage("storage", "check").stdout
        assert "These hosts reach it: cell1-host1." in said and "Warning" not in said
