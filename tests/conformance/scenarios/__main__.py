"""Tempest's scenarios, which log in to real guests on libvirt, OVN and Ceph. It needs root.

An argument narrows them: `-- test_hotplug_nic`. Tempest runs in the lab's namespace `outside`, whose only
routes are to the floating IPs and to its own loopback, where a relay stands for the cloud's API.
"""

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from tests.conformance.tempest import Tempest, narrowed
from tests.kit import relay
from tests.kit.ceph import Cluster
from tests.libvirt.images import built
from tests.libvirt.lab import Lab
from tests.libvirt.on_ovn import OvnLab
from tests.libvirt.servers import upload
from tests.libvirt.volume_cloud import cloud_with_storage

HERE = Path(__file__).parent
PATIENCE = 300
"""Seconds. The guests are emulated, and share their cores with the cloud."""


def settings(cloud, disk):
    image = upload(cloud.admin, disk, visibility="public")
    (public,) = cloud.admin.get("/network/v2.0/networks?name=public").json()["networks"]
    extensions = cloud.admin.get("/network/v2.0/extensions").json()["extensions"]
    return {
        "service_available": {"nova": True, "glance": True, "neutron": True, "cinder": True},
        "auth": {"create_isolated_networks": True},
        "compute": {
            "image_ref": image,
            "flavor_ref": "small",
            "build_timeout": PATIENCE,
            # The config drive is the guest's second disk, and would pass for a volume at the usual vdb.
            "volume_device_name": "vdc",
        },
        "compute-feature-enabled": {
            "config_drive": True,
            "metadata_service": False,
            "attach_encrypted_volume": False,
        },
        "network": {"public_network_id": public["id"], "floating_network_name": "public"},
        "network-feature-enabled": {"api_extensions": ",".join(each["alias"] for each in extensions)},
        "volume": {
            "min_microversion": "3.0",
            "max_microversion": cloud.admin.get("/volume/v3").json()["versions"][0]["version"],
            "storage_protocol": "ceph",
            "build_timeout": PATIENCE,
        },
        "scenario": {"img_file": disk, "img_disk_format": "qcow2", "dhcp_client": "udhcpc"},
        "validation": {
            "run_validation": True,
            "connect_method": "floating",
            "image_ssh_user": "root",
            "ssh_timeout": PATIENCE,
            "ping_timeout": PATIENCE,
        },
    }


def surprises(outcomes, *, whole):
    """How these differ from `expected.txt`. In a `whole` run, each of its tests must have run."""
    lines = (HERE / "expected.txt").read_text().splitlines()
    expected = dict(line.split(maxsplit=1)[::-1] for line in lines if line and not line.startswith("#"))
    for test in sorted(outcomes.keys() | (expected.keys() if whole else set())):
        if outcomes.get(test) != expected.get(test):
            yield f"{test}: expected {expected.get(test)}, and got {outcomes.get(test)}."


def start(stack):
    """Returns the cloud, and the namespace from which it and its floating IPs are reached."""
    ceph, lab = stack.enter_context(Cluster()).start(), Lab()
    stack.callback(lab.stop)
    lab.start()
    ovn = stack.enter_context(OvnLab())
    ovn.start(lab)
    chosen = {**ovn.central.variables, "CLOUDSITE_DEFAULT_VOLUME_TYPE": "ceph"}
    cloud = stack.enter_context(cloud_with_storage(lab, ceph, "--postgres", settings=chosen))
    stack.callback(relay.start(ovn.outside.path, [urlsplit(cloud.url).port], lab.folder / "relay.log").kill)
    assert [route["dst"] for route in ovn.outside.show("route")] == ["172.24.4.0/24"]
    return cloud, ovn.outside


def main(arguments):
    if os.geteuid() or not shutil.which("ping"):
        return "This suite needs root, and the ping that scripts/setup installs."
    disk = built("make-small-debian")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        cloud, outside = start(stack)
        tempest = Tempest(cloud, folder, settings(cloud, disk), enter=outside.enter)
        selection = f"--include-list={narrowed(HERE / 'include.txt', arguments, folder)}"
        status = tempest.run(selection, concurrency=5)  # One for each class, or two long ones may share.
        wrong = list(surprises(tempest.outcomes(), whole=not arguments))
        for log in sorted(cloud.folder.logs.glob("*.log")) if status else ():
            print(f"--- {log.name}\n{log.read_text()[-5000:]}")
        print(*wrong, sep="\n")
        return int(bool(status or wrong))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
