"""What a host's Linux bridges can do for a guest's ports. The sentences here are for its operator."""

from collections.abc import Iterator
from dataclasses import dataclass
from uuid import uuid4
from xml.etree.ElementTree import Element

from compute.drivers.libvirt import domains, host_files, ports, uris
from compute.drivers.libvirt.connection import Refused, Remote
from compute.drivers.libvirt.markup import element, render
from compute.drivers.libvirt.options import VLANS

_NETFILTER = "/proc/sys/net/bridge"
_BRIDGE = "/sys/class/net/{}/bridge"


@dataclass(frozen=True, slots=True)
class Findings:
    enforces_security_groups: bool
    separates_vlans: bool
    warnings: tuple[str, ...]


def check(connection: Remote, uri: str) -> Findings:
    session = uris.is_session(uri)
    present = _present(connection)
    unenforced = _why_unenforced(connection, session)
    unseparated = _why_unseparated(connection, session, present)
    warnings = [
        unenforced and f"Security groups are NOT enforced on this host: {unenforced}",
        unseparated and f"VLANs are NOT separated on this host: {unseparated}",
        *_unusable(connection, session, present),
    ]
    return Findings(not unenforced, not unseparated, tuple(filter(None, warnings)))


def try_card(connection: Remote, *wiring: Element) -> None:
    """libvirt has no call that tells, so it is asked to plug in an empty machine, which never runs."""
    card = element(
        "interface", *wiring, element("model", type="virtio"), element("rom", enabled="no"), type="bridge"
    )
    connection.createXML(render(domains.probe(card, uuid4())), domains.PROBE_FLAGS).destroy()


def _present(connection: Remote) -> set[str]:
    """Those of the configured bridges that the host has."""
    wanted = set(ports.bridges().values())
    try:
        return wanted.intersection(interface.name() for interface in connection.listAllInterfaces())
    except Refused:  # It has no interface driver. A boot will tell.
        return wanted


def _why_unenforced(connection: Remote, session: bool) -> str | None:
    if session:
        return "a session has no network filters. They need qemu:///system."
    try:
        connection.numOfNWFilters()
    except Refused:
        return "its libvirt has no network filters. They need the nwfilter driver."
    # With one of these off, libvirt installs the rules and no packet meets them.
    switches = ["bridge-nf-call-iptables", "bridge-nf-call-ip6tables"]
    if VLANS.value == "tags":
        switches.append("bridge-nf-filter-vlan-tagged")
    settings = host_files.directory(connection, "bridge-settings", _NETFILTER)
    if off := [f"net.bridge.{each}" for each in switches if host_files.text(settings, each) != "1"]:
        return (
            "bridged traffic does not pass through iptables. "
            f"Load the module br_netfilter, and set {' and '.join(off)} to 1."
        )
    return None


def _why_unseparated(connection: Remote, session: bool, present: set[str]) -> str | None:
    if VLANS.value != "tags":
        return None  # Each VLAN has a bridge of its own.
    if session:
        return f"a session cannot tag a port. Use qemu:///system, or {VLANS.variable}=bridges."
    if blind := [bridge for bridge in sorted(present) if not _filters_vlans(connection, bridge)]:
        commands = " and ".join(f"`ip link set {bridge} type bridge vlan_filtering 1`" for bridge in blind)
        return f"a bridge ignores its ports' tags. Run {commands}."
    return None


def _filters_vlans(connection: Remote, bridge: str) -> bool:
    settings = host_files.directory(connection, f"settings-of-{bridge}", _BRIDGE.format(bridge))
    return host_files.text(settings, "vlan_filtering") == "1"


def _unusable(connection: Remote, session: bool, present: set[str]) -> Iterator[str]:
    for network, bridge in ports.bridges().items():
        so = f"so it cannot run servers with a port on {network}."
        if bridge not in present:
            yield f"It has no bridge {bridge}, {so}"
        elif session and not _may_join(connection, bridge):
            yield (
                f"Its session may not join the bridge {bridge}, {so} "
                f"Put `allow {bridge}` in /etc/qemu/bridge.conf, and make qemu-bridge-helper setuid."
            )


def _may_join(connection: Remote, bridge: str) -> bool:
    try:
        try_card(connection, element("source", bridge=bridge))
    except Refused:
        return False
    return True
