"""A disk that boots by UEFI in a few seconds. What it does is in loader.c."""

import re
import subprocess
from pathlib import Path

import libvirt

from compute.drivers.libvirt.connection import connect
from tests.kit.waiting import eventually

_SPACE_BAR = 57


def build_disk(folder):
    """Returns the path of a raw image."""
    script = f"""
        gcc -c -O1 -fpie -ffreestanding -fno-stack-protector -fno-ident -fno-asynchronous-unwind-tables \
            -mno-red-zone -o loader.o {Path(__file__).with_name("loader.c")}
        ld -m i386pep --subsystem 10 --entry start --strip-all -o BOOTX64.EFI loader.o
        mformat -C -i disk -T 4096 -h 2 -s 32 ::
        mmd -i disk ::EFI ::EFI/BOOT
        mcopy -i disk BOOTX64.EFI ::EFI/BOOT
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder / "disk"


def counted(driver, guest):
    """Each value that the loader has given its variable."""
    return [int(value) for value in re.findall(r"variable (\d\d)", driver.console_log(guest.uuid))]


def counts_to(driver, guest, number):
    """Wait for the loader's `number`th line, which must show that no count was lost on the way."""
    eventually(lambda: len(counted(driver, guest)) >= number, f"the loader to count to {number}", 120)
    assert counted(driver, guest) == list(range(1, number + 1))


def press_key(host, guest):
    domain = connect(host.uri).lookupByUUIDString(str(guest.uuid))
    domain.sendKey(libvirt.VIR_KEYCODE_SET_LINUX, 10, [_SPACE_BAR], 1, 0)
