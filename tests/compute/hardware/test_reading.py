"""What extra specs and image properties mean, with no cloud."""

import json
from pathlib import Path

import pytest

from cloudsite.core.errors import BadRequest
from compute import hardware
from compute.drivers.machine import (
    Bandwidth,
    Bus,
    Chipset,
    CpuLimits,
    DiskLimits,
    Firmware,
    Machine,
    NicModel,
    RandomDevice,
    SecureBoot,
    Topology,
    VideoModel,
    Watchdog,
)
from compute.hardware import aggregate_specs, keys

UEFI = {"firmware": Firmware.UEFI, "chipset": Chipset.Q35}


def pairs(text):
    return dict(each.split("=", 1) for each in text.split(";") if each)


def read(flavor, image, vcpus=8):
    return hardware.machine_for(vcpus, pairs(flavor), pairs(image))


@pytest.mark.parametrize(
    ("flavor", "image", "fields"),
    [
        ("", "hw_firmware_type= UEFI ", UEFI),
        ("", "hw_firmware_type=uefi;hw_machine_type=pc", {"firmware": Firmware.UEFI}),
        ("os:secure_boot=Required", "hw_firmware_type=uefi", UEFI | {"secure_boot": SecureBoot.REQUIRED}),
        ("", "hw_firmware_type=uefi;os_secure_boot=optional", UEFI | {"secure_boot": SecureBoot.OPTIONAL}),
        ("", "hw_machine_type=pc-q35-rhel9.2.0", {"chipset": Chipset.Q35, "version": "pc-q35-rhel9.2.0"}),
        ("", "hw_machine_type=pc-i440fx-7.2", {"version": "pc-i440fx-7.2"}),
        ("", "hw_disk_bus=SCSI;hw_scsi_model=virtio-scsi", {"disk_bus": Bus.SCSI}),
        ("", "hw_disk_bus=ide;hw_cdrom_bus=sata", {"disk_bus": Bus.IDE, "cdrom_bus": Bus.SATA}),
        ("", "hw_vif_model=E1000", {"nic_model": NicModel.E1000}),
        ("", "hw_video_model=qxl", {"video_model": VideoModel.QXL}),
        ("hw:vif_multiqueue_enabled=True", "hw_vif_multiqueue_enabled=yes", {"multiqueue": True}),
        ("", "hw_qemu_guest_agent=Yes", {"guest_agent": True}),
        ("hw:watchdog_action=pause", "hw_watchdog_action=reset", {"watchdog": Watchdog.RESET}),
        ("hw_rng:allowed=False", "hw_rng_model=virtio", {"random_device": None}),
        ("hw_rng:rate_bytes=24", "", {"random_device": RandomDevice(24, 1000)}),
        ("hw_rng:rate_bytes=24;hw_rng:rate_period=5", "", {"random_device": RandomDevice(24, 5)}),
        (
            "quota:disk_read_bytes_sec=1;quota:disk_write_bytes_sec=2;quota:disk_total_iops_sec= 3",
            "",
            {"disk_limits": DiskLimits(read_bytes_sec=1, write_bytes_sec=2, total_iops_sec=3)},
        ),
        ("quota:cpu_shares=512;quota:cpu_quota=-1", "", {"cpu_limits": CpuLimits(shares=512)}),
        ("quota:cpu_period=2000;quota:cpu_quota=1000", "", {"cpu_limits": CpuLimits(0, 2000, 1000)}),
        (
            "quota:vif_inbound_average=1;quota:vif_inbound_peak=2;quota:vif_inbound_burst=3",
            "",
            {"inbound": Bandwidth(1, 2, 3)},
        ),
        ("quota:vif_outbound_average=4", "", {"outbound": Bandwidth(4)}),
        ("hw:cpu_sockets=2", "", {"topology": Topology(2, 4, 1)}),
        ("hw:cpu_threads=2", "", {"topology": Topology(4, 1, 2)}),
        ("hw:cpu_max_sockets=3;hw:cpu_max_cores=2", "", {"topology": Topology(2, 2, 2)}),
        ("hw:cpu_sockets=4;hw:cpu_threads=2", "hw_cpu_sockets=1", {"topology": Topology(1, 8, 1)}),
        ("hw:cpu_sockets=4", "hw_cpu_max_sockets=2", {"topology": Topology(2, 4, 1)}),
    ],
)
def test_a_key_is_read_into_the_machine_and_survives_storage(flavor, image, fields):
    machine = read(flavor, image)
    assert machine == Machine(**fields)
    assert repr(hardware.load(json.loads(json.dumps(hardware.dump(machine))))) == repr(machine)


@pytest.mark.parametrize(
    ("flavor", "image"),
    [
        ("hw:cpu_policy=shared;hw:mem_page_size=small;hw:watchdog_action=disabled;hw:pmu=False", ""),
        ("hw_rng:allowed=true;hw:cpu_sockets=8;quota:cpu_shares=0;os:secure_boot=optional", ""),
        ("scs:name-v2=SCS-8V-32;scs:cpu-type=shared-core;vmware:hw_version=vmx-13;ours:tier=1;ssd=1", ""),
        ("trait:CUSTOM_FAST=forbidden;resources:VCPU=2;group_policy=none", "trait:CUSTOM_A=required"),
        ("", "os_distro=debian;os_type=linux;vmware_disktype=sparse;owner_specified.openstack.md5="),
        ("", "hypervisor_type=KVM;img_hv_type=qemu;vm_mode=HVM;kernel_id=nokernel;ramdisk_id="),
        ("", "hw_firmware_type=bios;hw_machine_type=pc;hw_cdrom_bus=ide;hw_rng_model=virtio;hw_disk_bus= "),
        *(("", f"architecture={each}") for each in ("x86_64", "AMD64", "x64", "i686", "i386")),
    ],
)
def test_a_key_that_describes_or_states_the_default_changes_nothing(flavor, image):
    assert hardware.dump(read(flavor, image)) == {}


@pytest.mark.parametrize(
    ("flavor", "image", "cause"),
    [
        ("pci_passthrough:alias=a1:2", "", "devices"),
        ("accel:device_profile=fpga", "", "devices"),
        ("capabilities:cpu_info:arch=x86_64", "", "traits"),
        ("hw:cpu_policy=dedicated", "", "pinned"),
        ("resources:PCPU=8", "", "pinned"),
        ("hw:mem_page_size=large", "", "pages"),
        ("hw:numa_nodes=1", "", "NUMA"),
        ("hw:numa_cpus.0=0-3", "", "NUMA"),
        ("hw:tpm_version=2.0", "", "TPM"),
        ("hw:cpu_polcy=shared", "", "no such key"),
        ("quota:memory_limit=1", "", "no such key"),
        ("hw_rng:rate=1", "", "no such key"),
        ("hw_disk_bus=scsi", "", "only in the image"),
        ("", "hw:cpu_sockets=2", "only in the flavor"),
        ("", "quota:cpu_shares=2", "only in the flavor"),
        ("", "hw_cpu_policy=dedicated", "pinned"),
        ("", "hw_sound_model=ac97", "no such key"),
        ("", "architecture=aarch64", "x86"),
        ("", "hw_architecture=arm64", "x86"),
        ("", "hw_emulation_architecture=s390x", "x86"),
        ("", "hypervisor_type=vmware", "QEMU"),
        ("", "img_hv_type=hyperv", "QEMU"),
        ("", "vm_mode=xen", "hvm"),
        ("", "os_command_line=quiet", "loader"),
        ("", "kernel_id=1234", "loader"),
        ("", "os_require_quiesce=yes", "freeze"),
        ("", "trait:CUSTOM_A=forbidden", "required"),
        ("hw:watchdog_action=dump", "", "pause, poweroff, reset"),
        ("", "hw_scsi_model=lsilogic", "virtio-scsi"),
        ("", "hw_disk_bus=usb", "ide, sata, scsi, virtio"),
        ("", "hw_cdrom_bus=virtio", "ide, sata, scsi"),
        ("", "hw_machine_type=virt", "pc or q35"),
        ("", "hw_machine_type=pc-q35-7.2,accel=tcg", "pc or q35"),
        ("", "hw_qemu_guest_agent=maybe", "true or false"),
        ("os:secure_boot=required", "", "hw_firmware_type=uefi"),
        ("os:secure_boot=required", "hw_machine_type=pc;!hw_firmware_type=uefi", "q35"),
        ("os:secure_boot=required", "os_secure_boot=optional;!hw_firmware_type=uefi", "agree"),
        ("", "hw_disk_bus=ide;hw_machine_type=q35", "no IDE"),
        ("", "hw_cdrom_bus=ide;hw_firmware_type=uefi", "no IDE"),
        ("hw:vif_multiqueue_enabled=no", "hw_vif_multiqueue_enabled=yes", "agree"),
        ("hw:vif_multiqueue_enabled=1", "hw_vif_model=e1000", "virtio"),
        ("hw:cpu_sockets=3", "", "8 vCPUs"),
        ("hw:cpu_sockets=4;hw:cpu_max_sockets=2", "", "8 vCPUs"),
        ("hw:cpu_max_sockets=1;hw:cpu_max_cores=2", "hw_cpu_max_threads=2", "8 vCPUs"),
        ("hw:cpu_max_cores=2", "hw_cpu_max_cores=4", "not higher"),
        ("hw:cpu_max_cores=2", "hw_cpu_cores=4", "not higher"),
        ("hw:cpu_cores=2", "hw_cpu_cores=4", "not higher"),
        ("", "hw_cpu_cores=²", "whole number"),
        ("quota:disk_total_bytes_sec=2;quota:disk_read_bytes_sec=1", "", "total"),
        ("quota:disk_total_iops_sec=2;quota:disk_write_iops_sec=1", "", "total"),
        ("quota:disk_read_bytes_sec=10M", "", "whole number"),
        ("quota:disk_read_iops_sec=1000000000000001", "", "to 1000000000000000"),
        ("quota:cpu_shares=1", "", "from 2 "),
        ("quota:cpu_period=999", "", "from 1000 "),
        ("quota:cpu_quota=999", "", "from 1000 "),
        ("quota:vif_inbound_peak=5", "", "quota:vif_inbound_average"),
        ("quota:vif_inbound_peak=5;quota:vif_inbound_average=6", "", "below"),
        ("aggregate_instance_extra_specs:cores=>= many", "", "A number"),
        ("aggregate_instance_extra_specs:disk=<or>", "", "A value"),
    ],
)
def test_a_refusal_names_each_key_with_its_owner_and_the_cause(flavor, image, cause):
    """A key after `!` is no part of the fault."""
    with pytest.raises(BadRequest) as refusal:
        read(flavor, image.replace("!", ""))
    named = [f"flavor's extra spec {each}" for each in flavor.split(";") if each]
    named += [f"image's property {each}" for each in image.split(";") if each and each[0] != "!"]
    assert [each for each in (*named, cause) if each not in refusal.value.message] == []


@pytest.mark.parametrize(
    ("condition", "met_by", "not_by"),
    [
        ("true", "true", "True"),
        ("gold", "silver, gold", "golden"),
        ("two words", "two words", "two"),
        ("= 4", "8", "2"),
        ("== 4", "4.0", "8"),
        ("!= 4", "5", "text"),
        (">= 10", "2,10", "9"),
        ("<= 10", "9", "11"),
        ("s== 4", "4", "4.0"),
        ("s!= a", "a,b", "a"),
        ("s< b", "a", "b"),
        ("s>= b", "b", "a"),
        ("<in> avx", "sse avx2", "sse"),
        ("<all-in> aes mmx", "mmx aes sse", "aes"),
        ("<or> ssd <or> nvme", "nvme", "<or>"),
    ],
)
def test_a_condition_on_an_aggregate_has_novas_operators(condition, met_by, not_by):
    assert aggregate_specs.is_met(condition, met_by)
    assert not aggregate_specs.is_met(condition, not_by)


def test_the_manual_has_every_key_that_is_carried_out():
    manual = (Path(__file__).parents[3] / "docs/use/guest-hardware.md").read_text()
    names = {name for key in keys.CARRIED_OUT for name in (key.flavor, key.image) if name}
    assert {name for name in names if f"`{name}`" not in manual} == set()
