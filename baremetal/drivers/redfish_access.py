"""How to reach a Redfish BMC: its address and login, as read from a node's `driver_info`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from baremetal import fields, sealing


@dataclass(frozen=True, slots=True)
class Access:
    address: str
    system: str | None
    username: str | None
    password: str | None = field(repr=False)
    verify: bool | str
    auth_type: str

    @classmethod
    def read(cls, info: Mapping[str, Any]) -> "Access":
        """Raises a `ValueError` that names what is wrong with `driver_info`."""
        for key in ("address", "system_id", "username", "password"):
            if not isinstance(info.get(f"redfish_{key}", ""), str):
                raise ValueError(f"driver_info.redfish_{key} must be text.")
        auth_type = info.get("redfish_auth_type", "basic")
        if auth_type not in ("basic", "session", "auto"):
            raise ValueError("driver_info.redfish_auth_type must be basic, session or auto.")
        if auth_type != "basic" and not info.get("redfish_username"):
            raise ValueError("driver_info.redfish_username is missing, and a session needs it.")
        system = info.get("redfish_system_id") or None
        if system and (not system.startswith("/") or system.startswith("//")):
            raise ValueError("driver_info.redfish_system_id must be a path, such as /redfish/v1/Systems/1.")
        return cls(
            address=_address(info.get("redfish_address", "")),
            system=system,
            username=info.get("redfish_username"),
            password=info.get("redfish_password"),
            verify=_verification(info.get("redfish_verify_ca", True)),
            auth_type=auth_type,
        )


def _address(given: str) -> str:
    if not given:
        raise ValueError("driver_info.redfish_address is missing.")
    try:
        parts = urlsplit(given if "://" in given else f"https://{given}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in given or given == sealing.MASK or " " in given:
        raise ValueError(
            "driver_info.redfish_address must be an http or https URL, with no user or password in it."
        )
    return f"{parts.scheme}://{parts.netloc}"


def _verification(given: object) -> bool | str:
    if isinstance(given, str) and given.startswith("/"):
        return given
    try:
        return fields.boolean(given)
    except ValueError:
        raise ValueError("driver_info.redfish_verify_ca must be true, false or an absolute path.") from None
