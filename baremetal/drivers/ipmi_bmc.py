"""One conversation with an IPMI BMC. Its packets are sent by a child process, `ipmi_session`."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from baremetal.drivers import ipmi_session
from baremetal.drivers.ipmi_access import PRIVILEGES, Access
from baremetal.drivers.protocol import (
    BOOT_DEVICES,
    TIMEOUT,
    BmcBusy,
    BmcError,
    BmcRefused,
    BootDevice,
    Inventory,
    Machine,
)
from baremetal.states import Power

# Network function and command, from the IPMI specification.
_CHASSIS_STATUS = (0, 0x01)
_CHASSIS_CONTROL = (0, 0x02)
_SYSTEM_GUID = (6, 0x37)
_POWER_DOWN, _POWER_UP, _INTERRUPT, _SOFT_SHUTDOWN = 0, 1, 4, 5
_BUSY = {0xC0, 0xD1, 0xD2}
_NOT_OFFERED = {0xC1, 0xC2, 0xCB, 0xD5, 0xD6}
_NO_PRIVILEGE = 0xD4

_SOURCES = {"pxe": "network", "disk": "hd", "cdrom": "optical", "bios": "setup"}
_DEVICES = {source: device for device, source in _SOURCES.items()}


@contextmanager
def connect(access: Access, *, uefi: bool) -> Iterator[Machine]:
    """The password goes through a pipe, so that no list of processes shows it."""
    program = [sys.executable, "-P", ipmi_session.__file__]
    pipe = subprocess.PIPE
    with subprocess.Popen(program, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as child:
        chassis = _Chassis(child, access, uefi)
        try:
            chassis.log_in()
            yield chassis
        finally:  # The child bounds its own waits, and ends when its input does.
            assert child.stdin
            with suppress(BrokenPipeError):
                child.stdin.close()


class _Chassis:
    def __init__(self, child: "subprocess.Popen[str]", access: Access, uefi: bool) -> None:
        self._child = child
        self._access = access
        self._uefi = uefi
        self._bmc = f"The BMC at {access.host}, port {access.port},"

    def log_in(self) -> None:
        access = self._access
        login = {"userid": access.username, "password": access.password, "privlevel": access.privilege}
        error = self._exchange("login", {"bmc": access.host, "port": access.port, **login}).get("error", "")
        if any(word in error.lower() for word in ("password", "unauthorized name", "invalid user")):
            raise BmcRefused(f"{self._bmc} refused the login. Check ipmi_username and ipmi_password.")
        if any(word in error.lower() for word in ("resources", "slot", "busy")):
            raise BmcBusy(f"{self._bmc} is busy: {error}.")
        if any(word in error.lower() for word in ("role", "privelege", "privilege")):  # Sic, in pyghmi.
            raise self._lacks_privilege()
        if error:
            raise BmcError(f"{self._bmc} cannot be reached ({error}). Check ipmi_address and the network.")

    def power_state(self) -> Power | None:
        if not (status := self._command(_CHASSIS_STATUS)):
            raise BmcError(f"{self._bmc} did not tell the power state.")
        return Power.ON if status[0] & 1 else Power.OFF

    def request_power(self, state: Power, *, soft: bool = False) -> None:
        off = _SOFT_SHUTDOWN if soft else _POWER_DOWN
        self._command(_CHASSIS_CONTROL, _POWER_UP if state is Power.ON else off)

    def can_force_off(self) -> bool:
        return self._access.privilege != PRIVILEGES["USER"]

    def identity(self) -> UUID | None:
        raw = self._command(_SYSTEM_GUID, is_optional=True)
        return UUID(bytes_le=raw) if len(raw) == 16 and len(set(raw)) > 1 else None

    def boot_device(self) -> BootDevice:
        found = self._call("get_bootdev")
        device = _DEVICES.get(found["bootdev"])
        return BootDevice(device, bool(device and found["persistent"]))

    def supported_boot_devices(self) -> list[str]:
        return list(BOOT_DEVICES)

    def set_boot_device(self, device: str, *, persistent: bool) -> bool:
        self._call("set_bootdev", bootdev=_SOURCES[device], persist=persistent, uefiboot=self._uefi)
        return not persistent or self.boot_device().persistent

    def inject_nmi(self) -> None:
        self._command(_CHASSIS_CONTROL, _INTERRUPT)

    def inventory(self) -> Inventory:
        raise BmcRefused("IPMI does not tell what hardware a machine has.")

    def image(self) -> str | None:
        return None

    def insert_image(self, url: str) -> None:
        raise BmcRefused("IPMI has no virtual CD drive, so the node cannot boot an ISO.")

    def eject_image(self) -> None:
        """IPMI has no virtual CD drive."""

    def _command(self, which: tuple[int, int], *data: int, is_optional: bool = False) -> bytes:
        answer = self._exchange("raw_command", {"netfn": which[0], "command": which[1], "data": data})
        if is_optional and answer.get("code") in _NOT_OFFERED:
            return b""
        return bytes(self._checked(answer)["data"])

    def _call(self, method: str, **arguments: object) -> dict[str, Any]:
        return self._checked(self._exchange(method, arguments))

    def _checked(self, answer: dict[str, Any]) -> dict[str, Any]:
        if not (error := answer.get("error")):
            return answer
        # Only a raw command's answer has its code.
        if answer.get("code") == _NO_PRIVILEGE or "privilege" in error.lower():
            raise self._lacks_privilege()
        if answer.get("code") in _BUSY or "busy" in error.lower():
            raise BmcBusy(f"{self._bmc} is busy: {error}.")
        raise BmcError(f"{self._bmc} could not do it: {error}.")

    def _exchange(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        child, line = self._child, ""
        assert child.stdin
        assert child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([method, arguments, TIMEOUT.value]), file=child.stdin, flush=True)
            line = child.stdout.readline()
        if not line and child.wait() != -signal.SIGALRM:
            raise BmcError(f"The IPMI client ended with status {child.returncode}. See the worker's log.")
        answer: dict[str, Any] = json.loads(line or "{}")
        if not line or answer.get("error") == "timeout":
            raise BmcError(
                f"{self._bmc} did not answer within {TIMEOUT.value:g} s. Check that IPMI over LAN is on."
            )
        return answer

    def _lacks_privilege(self) -> BmcRefused:
        return BmcRefused(
            f"{self._bmc} forbids this to the account in ipmi_username. "
            "Give that account the OPERATOR privilege or more, and set ipmi_priv_level to match."
        )
