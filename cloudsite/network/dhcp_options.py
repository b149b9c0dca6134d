"""The extra DHCP options that a port can have: their names, and what each one's value may be."""

import re
from collections.abc import Callable
from typing import NamedTuple

from cloudsite.core.errors import InvalidField
from cloudsite.network import ranges

_FIELD = "extra_dhcp_opts"


def _text(value: str, version: int) -> str:
    if not re.fullmatch(r"[ -~]{1,255}", value) or re.search(r'["\\]', value):
        raise InvalidField(_FIELD, "A value must be printable ASCII, with no quote or backslash.")
    return f'"{value}"'


def _domains(value: str, version: int) -> str:
    if not re.fullmatch(r"[A-Za-z0-9-]{1,63}(?:[.,][A-Za-z0-9-]{1,63})*", value):
        raise InvalidField(_FIELD, "Give domain names, with commas between them.")
    if sum(len(name) + 2 for name in value.split(",")) > 255:  # As DNS encodes them. OVN does not check.
        raise InvalidField(_FIELD, "The domain names do not fit in one option.")
    return f'"{value}"'


def _address(value: str, version: int) -> str:
    ip = ranges.canonical(value.strip(), _FIELD)
    if ranges.version_of(ip) != version:
        raise InvalidField(_FIELD, f"{ip} is not an IPv{version} address.")
    return ip


def _addresses(value: str, version: int) -> str:
    return "{" + ", ".join(_address(each, version) for each in value.split(",")) + "}"


def _server(value: str, version: int) -> str:
    return _address(value, version) if re.fullmatch(r"[0-9.]+", value) else _text(value, version)


def _routes(value: str, version: int) -> str:
    parts = [part.strip() for part in value.split(",")]
    if len(parts) % 2:
        raise InvalidField(_FIELD, "Give each route as a CIDR and a next hop, all with commas between.")
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return "{" + ", ".join(f"{ranges.block(to, _FIELD, 4)},{_address(hop, 4)}" for to, hop in pairs) + "}"


def _number(least: int, most: int) -> Callable[[str, int], str]:
    def render(value: str, version: int) -> str:
        if not (re.fullmatch("[0-9]{1,10}", value) and least <= int(value) <= most):
            raise InvalidField(_FIELD, f"{value[:60]!r} is not a number from {least} to {most}.")
        return str(int(value))

    return render


class _Option(NamedTuple):
    code: int
    name: str
    """As dnsmasq, and so Neutron, calls it."""
    in_ovn: str
    render: Callable[[str, int], str]


_OPTIONS = {
    4: (
        _Option(3, "router", "router", _address),
        _Option(6, "dns-server", "dns_server", _addresses),
        _Option(7, "log-server", "log_server", _addresses),
        _Option(12, "hostname", "hostname", _text),
        _Option(15, "domain-name", "domain_name", _domains),
        _Option(23, "default-ttl", "default_ttl", _number(1, 255)),
        _Option(26, "mtu", "mtu", _number(68, 65535)),
        _Option(42, "ntp-server", "ntp_server", _addresses),
        _Option(51, "lease-time", "lease_time", _number(60, 2**32 - 1)),
        _Option(66, "tftp-server", "tftp_server", _server),
        _Option(67, "bootfile-name", "bootfile_name", _text),
        _Option(119, "domain-search", "domain_search_list", _domains),
        _Option(121, "classless-static-route", "classless_static_route", _routes),
        _Option(150, "tftp-server-address", "tftp_server_address", _addresses),
        _Option(150, "server-ip-address", "tftp_server_address", _addresses),
        _Option(210, "path-prefix", "path_prefix", _text),
        _Option(252, "wpad", "wpad", _text),
    ),
    # No search list: OVN 23.03 sends a whole domain name as one label, dots and all.
    6: (_Option(23, "dns-server", "dns_server", _addresses),),
}


def for_ovn(name: str, value: str, version: int) -> tuple[str, str]:
    """OVN's name for the option, and the value in its syntax. Raises `InvalidField` if it is unsafe."""
    for option in _OPTIONS[version]:
        if name.lower().replace("_", "-") in (option.name, str(option.code)):
            return option.in_ovn, option.render(value, version)
    known = ", ".join(option.name for option in _OPTIONS[version])
    raise InvalidField(_FIELD, f"{name[:64]!r} is not an option for IPv{version}. Choose from {known}.")
