"""How to reach an IPMI BMC: its address and login, as read from a node's `driver_info`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from baremetal import sealing

PORT = 623
PRIVILEGES = {"USER": 2, "OPERATOR": 3, "ADMINISTRATOR": 4}
_HOST = re.compile(r"[\w.-]{1,253}|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,7}", re.ASCII)
_LONGEST = {"username": 16, "password": 20}


@dataclass(frozen=True, slots=True)
class Access:
    host: str
    port: int
    username: str
    password: str = field(repr=False)
    privilege: int | None
    """None asks for ADMINISTRATOR, and settles for OPERATOR."""

    @classmethod
    def read(cls, info: Mapping[str, Any]) -> "Access":
        """Raises a `ValueError` that names what is wrong with `driver_info`."""
        _refuse_unsupported(info)
        login = {key: info.get(f"ipmi_{key}") or "" for key in _LONGEST}
        for key, given in login.items():
            if not isinstance(given, str) or len(given.encode(errors="replace")) > _LONGEST[key]:
                raise ValueError(f"driver_info.ipmi_{key} must be text of at most {_LONGEST[key]} bytes.")
        if not (address := info.get("ipmi_address")):
            raise ValueError("driver_info.ipmi_address is missing.")
        if address == sealing.MASK or not _HOST.fullmatch(host := str(address).strip("[]")):
            raise ValueError(
                "driver_info.ipmi_address must be a host name or an IP address. A port goes in ipmi_port."
            )
        port = str(info.get("ipmi_port") or PORT)
        if not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
            raise ValueError("driver_info.ipmi_port must be a number from 1 to 65535.")
        level = str(info.get("ipmi_priv_level") or "").upper()
        if level and level not in PRIVILEGES:
            raise ValueError(f"driver_info.ipmi_priv_level must be one of {', '.join(PRIVILEGES)}.")
        return cls(host, int(port), login["username"], login["password"], PRIVILEGES.get(level))


def _refuse_unsupported(info: Mapping[str, Any]) -> None:
    """To ignore bridging would be to switch the whole enclosure, in place of one machine in it."""
    if str(info.get("ipmi_bridging") or "no").lower() not in ("no", "false"):
        raise ValueError("IPMI bridging is not supported. driver_info.ipmi_bridging must be no, or absent.")
    if info.get("ipmi_hex_kg_key"):
        raise ValueError("driver_info.ipmi_hex_kg_key is not supported.")
    if str(info.get("ipmi_cipher_suite") or 17) not in ("3", "17"):
        raise ValueError("driver_info.ipmi_cipher_suite is not supported: 17 is tried, and then 3.")
    if str(info.get("ipmi_protocol_version") or "2.0") != "2.0":
        raise ValueError("driver_info.ipmi_protocol_version must be 2.0, or absent.")
