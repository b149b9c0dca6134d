"""The watchdog, on a real QEMU."""

import re
from dataclasses import replace

import libvirt
import libvirt_qemu
import pytest

from compute.drivers.machine import Chipset, Machine, Watchdog
from compute.states import Power
from compute.store.drivers import driver_for
from tests.kit.waiting import eventually
from tests.libvirt.building import guest_from

pytestmark = pytest.mark.libvirt


def arm(domain):
    """Do what a guest's driver would, through PCI's configuration ports. It then expires in two seconds."""

    def monitor(command):
        return libvirt_qemu.qemuMonitorCommand(
            domain, command, libvirt_qemu.VIR_DOMAIN_QEMU_MONITOR_COMMAND_HMP
        )

    bus, slot = map(int, re.search(r"Bus +(\d+), device +(\d+).*\n.*8086:25ab", monitor("info pci")).groups())
    for register, width, value in ((0x60, "h", 0x04), (0x68, "b", 0x02)):  # The fast clock, and then on.
        monitor(f"o /w 0xcf8 {1 << 31 | bus << 16 | slot << 11 | register:#x}")
        monitor(f"o /{width} 0xcfc {value:#x}")


@pytest.mark.parametrize(
    ("chipset", "action", "power"),
    [
        (Chipset.Q35, Watchdog.PAUSE, Power.PAUSED),
        pytest.param(Chipset.PC, Watchdog.POWEROFF, Power.SHUTDOWN, marks=pytest.mark.extended),
    ],
)
def test_a_watchdog_that_expires_takes_its_action(real_hosts, lab, image, chipset, action, power):
    guest = replace(guest_from(image), machine=Machine(chipset=chipset, watchdog=action))
    driver = driver_for(real_hosts[0])
    driver.spawn(guest)
    eventually(lambda: driver.console_log(guest.uuid), "the firmware to have set up the buses")
    with libvirt.open(lab.machines[0].uri) as connection:
        arm(connection.lookupByUUIDString(str(guest.uuid)))
    eventually(lambda: driver.observe(guest.uuid).power is power, "the watchdog to act")
    assert not driver.observe(guest.uuid).lost_power
    driver.destroy(guest.uuid)
