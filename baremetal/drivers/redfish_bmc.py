"""One conversation with a Redfish BMC, through sushy."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import sushy
from sushy import auth, exceptions

from baremetal import fields
from baremetal.drivers.protocol import BmcError, BmcRefused, BootDevice, Inventory, Machine
from baremetal.drivers.redfish_access import TIMEOUT, Access
from baremetal.states import Power
from cloudsite.core.values import looks_like_uuid

log = logging.getLogger(__name__)

# At lower levels it logs whole requests. Each failure is reported here, once, in the node's last_error.
logging.getLogger("sushy").setLevel(logging.CRITICAL)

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
_DISC_DRIVES = {sushy.VirtualMediaType.CD, sushy.VirtualMediaType.DVD}
_ABSENT = (exceptions.MissingAttributeError, exceptions.ResourceNotFoundError)


@contextmanager
def connect(access: Access) -> Iterator[Machine]:
    login = _AUTH[access.auth_type](access.username or "", access.password or "")
    try:
        with _explaining(access.address):
            service = sushy.Sushy(
                access.address,
                auth=login,
                verify=access.verify,
                read_timeout=TIMEOUT.value,
                # One try for each request. The engine retries, without holding a thread meanwhile.
                server_side_retries=1,
                server_side_retries_delay=0.1,
            )
            yield _System(service.get_system(access.system), access.address)
    finally:
        with suppress(exceptions.SushyError):
            login.close()


@contextmanager
def _explaining(address: str) -> Iterator[None]:
    bmc = f"The BMC at {address}"
    try:
        yield
    except exceptions.AccessError:
        raise BmcRefused(f"{bmc} refused the login. Check redfish_username and redfish_password.") from None
    except exceptions.UnknownDefaultError:
        raise BmcRefused(f"{bmc} does not have exactly one system. Set redfish_system_id.") from None
    except exceptions.ConnectionError as error:
        if "timed out" in str(error):
            raise BmcError(f"{bmc} did not answer within {TIMEOUT.value:g} s.") from None
        if "SSL" in str(error):
            raise BmcRefused(
                f"{bmc} failed the TLS check. See redfish_address and redfish_verify_ca."
            ) from None
        raise BmcError(f"{bmc} cannot be reached. Check redfish_address and the network.") from None
    except exceptions.SushyError as error:
        said = str(error)[:500].replace("\0", "")
        raise BmcError(f"{bmc} could not do it: {said}") from None
    except (OSError, ValueError, TypeError, AttributeError, LookupError) as error:
        # sushy trusts the shape of an answer, so something that is not a BMC can raise any of these.
        log.info("%s gave an answer that could not be used", bmc, exc_info=True)
        raise BmcError(f"{bmc} could not be used as a Redfish service ({type(error).__name__}).") from None


class _System:
    def __init__(self, system: Any, address: str) -> None:
        self._system = system
        self._address = address
        self._changed = False

    def power_state(self) -> Power | None:
        return _POWER.get(self._current().power_state)

    def request_power(self, state: Power, *, soft: bool = False) -> None:
        off = sushy.ResetType.GRACEFUL_SHUTDOWN if soft else sushy.ResetType.FORCE_OFF
        self._changed = True  # Also if it refuses, which may be because the power has changed.
        with _explaining(self._address):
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
        return BootDevice(
            _DEVICES.get(boot.target), boot.enabled == sushy.BootSourceOverrideEnabled.CONTINUOUS
        )

    def supported_boot_devices(self) -> list[str]:
        allowed = self._system.get_allowed_system_boot_source_values()
        return [device for device, source in _SOURCES.items() if source in allowed]

    def set_boot_device(self, device: str, *, persistent: bool) -> None:
        lasting = sushy.BootSourceOverrideEnabled
        self._system.set_system_boot_options(
            _SOURCES[device], enabled=lasting.CONTINUOUS if persistent else lasting.ONCE
        )
        self._changed = True

    def inject_nmi(self) -> None:
        self._system.reset_system(sushy.ResetType.NMI)

    def inventory(self) -> Inventory:
        found: dict[str, Any] = {"cpus": (self._system.json.get("ProcessorSummary") or {}).get("Count")}
        if memory := self._system.memory_summary:
            found["memory_mb"] = int((memory.size_gib or 0) * 1024)
        with suppress(*_ABSENT):
            processors = self._system.processors.summary
            found["cpus"] = processors.count or found["cpus"]
            found["cpu_arch"] = _ARCHITECTURES.get(processors.architecture)
        addresses = []
        with suppress(*_ABSENT):
            for card in self._system.ethernet_interfaces.get_members():
                with suppress(ValueError):
                    addresses.append(fields.mac_address((card.mac_address or "").replace("-", ":")))
        return Inventory({name: value for name, value in found.items() if value}, tuple(addresses))

    def image(self) -> str | None:
        drive = self._drive()
        return str(drive.image) if drive and drive.inserted else None

    def insert_image(self, url: str) -> None:
        if (drive := self._drive()) is None:
            raise BmcRefused("The BMC has no virtual CD drive, so the node cannot boot an ISO.")
        if drive.inserted:
            drive.eject_media()
        drive.insert_media(url, inserted=True, write_protected=True)

    def eject_image(self) -> None:
        if (drive := self._drive()) and drive.inserted:
            drive.eject_media()

    def _current(self) -> Any:
        if self._changed:
            self._system.refresh()
            self._changed = False
        return self._system

    def _drive(self) -> Any:
        """Newer BMCs keep virtual media under the system, and older ones under its managers."""
        with suppress(*_ABSENT):
            if drive := _disc_drive(self._system):
                return drive
        with suppress(*_ABSENT):
            return next(filter(None, map(_disc_drive, self._system.managers)), None)
        return None


def _disc_drive(holder: Any) -> Any:
    for drive in holder.virtual_media.get_members():
        if _DISC_DRIVES.intersection(drive.media_types or ()):
            drive.refresh(force=False)
            return drive
    return None
