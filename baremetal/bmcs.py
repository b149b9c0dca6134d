"""What tells one machine's BMC from another's, however its address was typed."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

_USUAL_PORTS = {"redfish": ("80", "443"), "ipmi": ("623",)}


class Bmc(NamedTuple):
    protocol: str
    host: str
    port: str | None
    """None for its protocol's usual one."""
    system: str

    def may_be(self, other: "Bmc") -> bool:
        """Whether both may control one machine. A node that names no system has its BMC's only one."""
        is_same_system = self.system == other.system or not (self.system and other.system)
        return (self.host, self.port) == (other.host, other.port) and is_same_system


def bmc_of(driver_info: Mapping[str, object]) -> Bmc | None:
    for protocol, usual in _USUAL_PORTS.items():
        if address := str(driver_info.get(f"{protocol}_address") or "").strip().lower():
            if protocol == "ipmi":
                host, port, system = address.strip("[]"), str(driver_info.get("ipmi_port") or ""), ""
            else:
                host, port = _host_and_port(address)
                system = str(driver_info.get("redfish_system_id") or "").rstrip("/")
            return Bmc(protocol, host, None if port in ("", *usual) else port, system)
    return None


def _host_and_port(address: str) -> tuple[str, str]:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        return parts.hostname or address, str(parts.port or "")
    except ValueError:  # Its driver names the fault.
        return address, ""
