"""The real ironic-python-agent, metalsmith and CLI, on machines behind an emulated Redfish BMC."""

import hashlib
import json
import subprocess

import pytest

from tests.kit.waiting import eventually
from tests.libvirt.bare_metal import BOOT_SECONDS, WEB, Server, site
from tests.libvirt.images import built
from tests.libvirt.servers import upload

pytestmark = [pytest.mark.libvirt, pytest.mark.extended, pytest.mark.timeout(5400)]

ADDRESS = "10.0.9.9"
SECRET, ARCHIVE, GPT = "the-tenants-secret", "the-operators-archive", "EFI PART"
# The agent waits for a disk of 4 GiB when it starts.
DISKS = {"system": 1100, "data": 32, "archive": 4096}


def test_a_machine_is_handed_to_a_tenant_and_then_erased_for_the_next(tmp_path):
    debian = built("make-debian")
    with site(tmp_path, built("make-agent"), CLOUDSITE_ERASE_DISKS="everything") as here:
        cloud = here.cloud
        hints = {"root_device": {"serial": "system"}, "skip_block_devices": [{"serial": "archive"}]}
        options = (f"--property={name}={json.dumps(value)}" for name, value in hints.items())
        server = Server(here, "metal", DISKS, *options, uefi=True)
        server.partition("archive", ARCHIVE)

        inspected = server.move("inspect", "manageable")
        assert inspected["properties"].items() >= {"cpus": 1, "cpu_arch": "x86_64", "local_gb": 1}.items()
        assert [disk["serial"] for disk in inspected["driver_internal_info"]["disks"]] == ["system", "data"]
        assert server.mac in here.baremetal("port", "list", "--node=metal")
        server.move("provide", "available")

        flat = "--provider-network-type=flat", "--provider-physical-network=racks"
        cloud.openstack("network", "create", *flat, "racks", admin=True)
        static = "--network=racks", "--subnet-range=10.0.0.0/16", "--no-dhcp"
        cloud.openstack("subnet", "create", *static, "racks", admin=True)
        (key := tmp_path / "key.pub").write_text(here.public_key)
        here.metalsmith(
            *("deploy", "--resource-class=metal", f"--image={upload(cloud.admin, debian)}", "--no-wait"),
            *(f"--ip=racks:{ADDRESS}", f"--ssh-public-key={key}", "--hostname=db1", "--user-name=tenant"),
            "--passwordless-sudo",
        )
        assert server.ends("active")["allocation_uuid"]
        eventually(lambda: " finished at " in server.console(), "cloud-init to finish", BOOT_SECONDS)
        write = f"echo {SECRET} | sudo tee /secret /dev/disk/by-id/virtio-data >/dev/null && sync && hostname"
        login = here.ssh, f"tenant@{ADDRESS}"
        (host_key,) = (line for line in server.console().splitlines() if line.startswith("ssh-ed25519 "))
        here.ssh.with_name("known_hosts").write_text(f"{ADDRESS} {host_key}\n")
        said = subprocess.run([*login, write], capture_output=True, text=True)
        assert said.stdout.strip() == "db1", f"{server.console()[-8000:]}\n{said.stderr}"
        assert server.holds("system", SECRET) and server.holds("data", SECRET)

        here.metalsmith("undeploy", "db1")
        freed = server.ends("available")
        assert freed["driver_internal_info"]["erasure"] == "Its disks have been erased in full."
        assert (freed["allocation_uuid"], freed["power_state"]) == (None, "power off")
        assert not server.holds("system", SECRET) and not server.holds("data", SECRET)
        assert server.holds("archive", ARCHIVE) and server.holds("archive", GPT)


def test_a_bios_machine_has_its_metadata_erased_and_takes_only_a_sound_image_from_a_url(tmp_path):
    raw, overlay = tmp_path / "small.raw", tmp_path / "overlay.qcow2"
    subprocess.run(["qemu-img", "convert", "-O", "raw", built("make-small-debian"), raw], check=True)
    subprocess.run(
        ["qemu-img", "create", "-f", "qcow2", "-u", "-b", "/dev/vdb", "-F", "raw", overlay, "32M"], check=True
    )
    with site(tmp_path, built("make-agent")) as here:
        server = Server(here, "older", {"system": 4096, "data": 32}, uefi=False)
        server.add_port()
        server.partition("data", SECRET)
        server.move("provide", "available")
        assert not server.holds("data", GPT)

        def deploy(image, *more, ending):
            checksum = hashlib.sha256(image.read_bytes()).hexdigest()
            info = f"image_source={WEB}/{image.name}", f"image_checksum={checksum}", *more
            here.baremetal("node", "set", "older", *(f"--instance-info={each}" for each in info))
            return server.move("deploy", ending)

        assert "failed safety check" in deploy(overlay, ending="deploy failed")["last_error"]
        deploy(raw, "image_disk_format=raw", ending="active")
        eventually(lambda: "lease: 10.0.200." in server.console(), "it to boot from its disk", BOOT_SECONDS)


def test_a_partition_on_a_skipped_disk_outlasts_the_erasing_of_metadata(tmp_path):
    with site(tmp_path, built("make-agent")) as here:
        skipped = '--property=skip_block_devices=[{"name": "/dev/vdc", "rotational": true}]'
        server = Server(here, "mixed", DISKS, skipped, uefi=False)
        server.add_port()
        server.partition("data", SECRET)
        server.partition("archive", ARCHIVE)
        server.move("provide", "available")
        assert not server.holds("data", GPT)
        assert server.holds("archive", ARCHIVE) and server.holds("archive", GPT)
