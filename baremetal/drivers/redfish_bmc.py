"""One conversation with a Redfish BMC, through sushy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any
from uuid import UUID

import sushy
from sushy import auth, exceptions

from baremetal import fields
from baremetal.drivers import redfish_media
from baremetal.drivers.protocol import TIMEOUT, BmcError, BmcRefused, BootDevice, Inventory, Machine
from baremetal.drivers.redfish_access import Access
from baremetal.drivers.redfish_errors import ABSENT, explaining, is_rejection
from baremetal.states import Power
from cloudsite.core.values import looks_like_uuid

_POWER = {sushy.PowerState.ON: Power.ON, sushy.PowerState.OFF: Power.OFF}
_SOURCES = {
    "pxe": sushy.BootSource.PXE,
    "disk": sushy.BootSource.HDD,
    "cdrom": sushy.BootSource.CD,
    "bios": sushy.BootSource.BIOS_SETUP,
}
_DEVICES = {source: device for device, source in _SOURCES.items()}
_ARCHITECTURES = {sushy.ProcessorArchitecture.X86: "x86_64", sushy.ProcessorArchitecture.ARM: "aarch64"}
_AUTH = {"basic": auth.BasicAuth, "session": auth.SessionAuth, "auto": auth.SessionOrBasicAuth}
_CONTINUOUS, _ONCE = sushy.BootSourceOverrideEnabled.CONTINUOUS, sushy.BootSourceOverrideEnabled.ONCE
_MOST_SYSTEMS_NAMED = 8


@contextmanager
def connect(access: Access, iso: str | None = None) -> Iterator[Machine]:
    """`iso` is the one that the node was deployed with."""
    login = _AUTH[access.auth_type](access.username or "", access.password or "")
    try:
        with explaining(access.address):
            service = sushy.Sushy(
                access.address,
                auth=login,
                verify=access.verify,
                read_timeout=TIMEOUT.value,
                # One try for each request. The engine retries, without holding a thread meanwhile.
                server_side_retries=1,
                server_side_retries_delay=0.1,
            )
            yield _System(_find_system(service, access), access.address, iso)
    finally:
        with suppress(exceptions.SushyError):
            login.close()


def _find_system(service: Any, access: Access) -> Any:
    """sushy takes any resource for a system. A manager, which is the BMC itself, has a power state too."""
    system = None
    if access.system:
        with suppress(*ABSENT):
            system = service.get_system(access.system)
        if system and str(system.json.get("@odata.type")).startswith("#ComputerSystem."):
            return system
    paths = [path.rstrip("/") for path in service.get_system_collection().members_identities]
    if not paths:  # As while it is starting.
        raise BmcError(f"The BMC at {access.address} lists no systems.")
    if access.system and access.system.rstrip("/") in paths:
        return system or service.get_system(access.system)
    if not access.system and len(paths) == 1:
        return service.get_system(paths[0])
    fault = f"has no system at {access.system}" if access.system else "does not have exactly one system"
    listed = ", ".join(path[:200] for path in paths[:_MOST_SYSTEMS_NAMED]).replace("\0", "")
    more = f", and {len(paths) - _MOST_SYSTEMS_NAMED} more" if len(paths) > _MOST_SYSTEMS_NAMED else ""
    raise BmcRefused(f"The BMC at {access.address} {fault}. Set redfish_system_id to one of: {listed}{more}.")


class _System:
    def __init__(self, system: Any, address: str, iso: str | None) -> None:
        self._iso = iso
        self._system = system
        self._address = address
        self._changed = False

    def power_state(self) -> Power | None:
        return _POWER.get(self._current().power_state)

    def request_power(self, state: Power, *, soft: bool = False) -> None:
        off = sushy.ResetType.GRACEFUL_SHUTDOWN if soft else sushy.ResetType.FORCE_OFF
        self._changed = True  # Also if it refuses, which may be because the power has changed.
        with explaining(self._address, "ConfigureComponents"):
            self._system.reset_system(sushy.ResetType.ON if state is Power.ON else off)

    def can_force_off(self) -> bool:
        return sushy.ResetType.FORCE_OFF in self._system.get_allowed_reset_system_values()

    def identity(self) -> UUID | None:
        said = str(self._system.uuid)
        return UUID(said) if looks_like_uuid(said) and UUID(said).int not in (0, 2**128 - 1) else None

    def boot_device(self) -> BootDevice:
        boot = self._current().boot
        if boot is None:
            return BootDevice(None, persistent=False)
        return BootDevice(_DEVICES.get(boot.target), boot.enabled == _CONTINUOUS)

    def supported_boot_devices(self) -> list[str]:
        allowed = self._system.get_allowed_system_boot_source_values()
        return [device for device, source in _SOURCES.items() if source in allowed]

    def set_boot_device(self, device: str, *, persistent: bool) -> bool:
        """Some BMCs fall back to Legacy unless the mode is repeated, and others refuse to be told it."""
        boot = self._current().boot
        modes = (boot.mode, None) if boot and boot.mode else (None,)
        self._changed = True
        errors: list[exceptions.SushyError] = []
        with explaining(self._address, "ConfigureComponents"):
            for lasting, mode in product((_CONTINUOUS, _ONCE) if persistent else (_ONCE,), modes):
                # A server's error may pass, and is no reason to risk the boot mode.
                if mode is not modes[0] and isinstance(errors[-1], exceptions.ServerSideError):
                    continue
                try:
                    self._system.set_system_boot_options(_SOURCES[device], lasting, mode)
                except exceptions.SushyError as error:
                    if not is_rejection(error):
                        raise
                    errors.append(error)
                else:
                    return lasting is _CONTINUOUS or not persistent
            raise errors[-1]

    def inject_nmi(self) -> None:
        with explaining(self._address, "ConfigureComponents"):
            self._system.reset_system(sushy.ResetType.NMI)

    def inventory(self) -> Inventory:
        found: dict[str, Any] = {"cpus": (self._system.json.get("ProcessorSummary") or {}).get("Count")}
        if memory := self._system.memory_summary:
            found["memory_mb"] = int((memory.size_gib or 0) * 1024)
        with suppress(*ABSENT):
            processors = self._system.processors.summary
            found["cpus"] = processors.count or found["cpus"]
            found["cpu_arch"] = _ARCHITECTURES.get(processors.architecture)
        addresses = []
        with suppress(*ABSENT):
            for card in self._system.ethernet_interfaces.get_members():
                with suppress(ValueError):
                    addresses.append(fields.mac_address((card.mac_address or "").replace("-", ":")))
        return Inventory({name: value for name, value in found.items() if value}, tuple(addresses))

    def image(self) -> str | None:
        return redfish_media.image(self._system)

    def insert_image(self, url: str) -> None:
        with explaining(self._address, "ConfigureManager"):
            redfish_media.insert(self._system, url)

    def eject_image(self) -> None:
        with explaining(self._address, "ConfigureManager"):
            redfish_media.eject(self._system, self._iso)

    def _current(self) -> Any:
        if self._changed:
            self._system.refresh()
            self._changed = False
        return self._system
