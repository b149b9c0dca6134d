"""A live cloud on the lab's hosts with real storage."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.kit.live import LiveCloud

SETTINGS = {
    "CLOUDSITE_CELL_TIMEOUT": "20",  # A busy machine must not look like an outage.
    "CLOUDSITE_HOST_TIMEOUT_SECONDS": "20",
    "CLOUDSITE_QUOTA_VOLUMES": "-1",
}


@contextmanager
def cloud_with_storage(lab, ceph, *options, settings=None):
    """It has the types `ceph` and `local`, which is the directory that `up` makes by itself."""
    first, second = lab.machines
    ceph.serve(first, second)
    # The machines have a /dev of their own, and so do not see a scratch folder in /dev/shm.
    with tempfile.TemporaryDirectory(prefix="cloudsite-cloud-", dir="/tmp") as name:
        (folder := Path(name)).chmod(0o711)
        options = (*options, "--cells=1", f"--libvirt={first.uri}")
        with LiveCloud(folder / "cloud", *options, settings=SETTINGS | (settings or {})) as cloud:
            cloud.manage("host", "add", "cell1-host2", "--cell=cell1", f"--libvirt={second.uri}")
            (key := folder / "key").write_text(ceph.access.key)
            where = (f"--monitors={ceph.monitor}", f"--pool={ceph.access.pool}", f"--user={ceph.access.user}")
            cloud.manage("storage", "add", "ceph", *where, f"--keyring={key}")
            flavor = {"id": "small", "name": "small", "ram": 128, "vcpus": 1, "disk": 1}
            cloud.admin.post("/compute/v2.1/flavors", json={"flavor": flavor}, expect=200)
            yield cloud
