"""Check that a host can run guests, and measure it. The errors here are for its operator."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from uuid import uuid4
from xml.etree.ElementTree import Element, fromstring

import libvirt
import os_traits

from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt import domains, ports, storage, uris
from compute.drivers.libvirt.connection import Refused, Remote, connect
from compute.drivers.libvirt.hypervisor import HYPERVISOR_TYPES
from compute.drivers.libvirt.markup import element, render
from compute.drivers.libvirt.options import CPU_MODEL, OVN_BRIDGE, RESERVED_MEMORY, VLANS
from compute.drivers.protocol import HostFacts

OLDEST_LIBVIRT = 8_000_000
_VLAN_TAGS_SINCE = 11_000_000
_BRIDGE_SETTINGS = "/proc/sys/net/bridge"
_NETFILTER_SWITCHES = ("bridge-nf-call-iptables", "bridge-nf-call-ip6tables")
_UNENFORCED = "Security groups are NOT enforced on this host: "

_TRAITS = frozenset(os_traits.get_traits("HW_CPU_X86_"))
_TRAIT_NAMES = {"AES": "AESNI", "PNI": "SSE3", "PCLMULDQ": "CLMUL", "FMA": "FMA3", "SHA_NI": "SHA"}


def describe(uri: str) -> HostFacts:
    uris.check(uri)
    try:
        return _measure(connect(uri), uri)
    except HostUnreachable as error:
        raise HostUnreachable(
            f"The host's libvirtd does not answer ({error.__cause__}). "
            "Check that it runs, and that `virsh -c URI version` works for this user without a password."
        ) from error


def _measure(connection: Remote, uri: str) -> HostFacts:
    if (version := connection.getLibVersion()) < OLDEST_LIBVIRT:
        raise DriverError(f"The host has libvirt {version // 10**6}. It needs {OLDEST_LIBVIRT // 10**6}.")
    if VLANS.value == "tags" and version < _VLAN_TAGS_SINCE:
        raise DriverError(f"{VLANS.variable}=tags needs libvirt 11. The host has {version // 10**6}.")
    kind, abilities = _best_kind(connection)
    _, memory_mb, cpus, _, nodes, sockets, cores, threads = connection.getInfo()
    if memory_mb <= RESERVED_MEMORY.value:
        raise DriverError(f"The host has {memory_mb} MiB of memory, no more than {RESERVED_MEMORY.variable}.")
    cpu = _guest_cpu(connection, abilities)
    features = sorted(f.attrib["name"] for f in cpu.iterfind("feature") if f.get("policy") != "disable")
    unenforced = _why_unenforced(connection)
    warnings = [_UNENFORCED + unenforced] if unenforced else []
    return HostFacts(
        vcpus=cpus,
        memory_mb=memory_mb - RESERVED_MEMORY.value,
        disk_gb=_disk_gb(connection),
        hypervisor_type=HYPERVISOR_TYPES[kind],
        hypervisor_version=connection.getVersion(),
        address=uris.address(uri),
        traits=frozenset({os_traits.HW_ARCH_X86_64, *_traits(features)}),
        cpu_info={
            "arch": domains.ARCHITECTURE,
            "model": cpu.findtext("model", ""),
            "vendor": cpu.findtext("vendor", ""),
            "topology": {"cells": nodes, "sockets": sockets, "cores": cores, "threads": threads},
            "features": features,
        },
        enforces_security_groups=not unenforced,
        warnings=() if kind == domains.KVM else ("It has no KVM, so its guests are emulated and slow.",),
        hostname=connection.getHostname(),
        bridge_warnings=(*warnings, *_missing_bridges(connection)),
    )


def check_open_vswitch(uri: str) -> None:
    """libvirt has no call that tells, so it is asked to plug in an empty machine, which never runs."""
    system = element("os", element("type", "hvm", arch=domains.ARCHITECTURE, machine=domains.MACHINE))
    card = element(
        "interface",
        *ports.ovs_socket(str(uuid4())),
        element("model", type="virtio"),
        element("rom", enabled="no"),
        type="bridge",
    )
    name, memory = (
        element("name", f"cloudsite-probe-{secrets.token_hex(4)}"),
        element("memory", 8, unit="MiB"),
    )
    probe = element("domain", name, memory, system, element("devices", card), type=domains.EMULATION)
    # It ends with its connection, should this process die first.
    flags = libvirt.VIR_DOMAIN_START_PAUSED | libvirt.VIR_DOMAIN_START_AUTODESTROY
    try:
        connect(uri).createXML(render(probe), flags).destroy()
    except Refused as error:
        raise DriverError(
            f"Its libvirt cannot plug a guest into the Open vSwitch bridge {OVN_BRIDGE.value} "
            f"({error.__cause__}). It needs qemu:///system and openvswitch-switch, and "
            f"{OVN_BRIDGE.variable} must name ovn-controller's bridge."
        ) from error


def _best_kind(connection: Remote) -> tuple[str, Element]:
    offered = fromstring(connection.getCapabilities())
    for kind in (domains.KVM, domains.EMULATION):
        if offered.find(f"guest/arch[@name='{domains.ARCHITECTURE}']/domain[@type='{kind}']") is not None:
            abilities = connection.getDomainCapabilities(None, domains.ARCHITECTURE, domains.MACHINE, kind)
            return kind, fromstring(abilities)
    raise DriverError("The host has no QEMU for x86-64 guests. Install qemu-system-x86 on it.")


def _guest_cpu(connection: Remote, abilities: Element) -> Element:
    """The CPU that guests see, with every feature named."""
    if name := CPU_MODEL.value:
        usable = abilities.iterfind("cpu/mode[@name='custom']/model[@usable='yes']")
        if name not in (model.text for model in usable):
            raise DriverError(f"The host cannot provide the CPU {name}, which {CPU_MODEL.variable} names.")
        parts = [element("model", name)]
    else:
        parts = abilities.findall("cpu/mode[@name='host-model']/*")
    cpu = element("cpu", *parts, mode="custom")
    expanded = libvirt.VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES
    kind = abilities.findtext("domain")
    return fromstring(
        connection.baselineHypervisorCPU(
            None, domains.ARCHITECTURE, domains.MACHINE, kind, [render(cpu)], expanded
        )
    )


def _traits(features: list[str]) -> Iterator[str]:
    for feature in features:
        name = feature.upper().replace(".", "").replace("-", "_")
        if (trait := f"HW_CPU_X86_{_TRAIT_NAMES.get(name, name)}") in _TRAITS:
            yield trait


def _disk_gb(connection: Remote) -> int:
    try:
        root = storage.root(connection)
        probe = f"probe-{secrets.token_hex(4)}.qcow2"
        root.create_disk(probe, 2**20)
        root.delete(probe)
    except Refused as error:
        raise DriverError(
            f"The host cannot make a disk in its storage pool {storage.ROOT_POOL} ({error.__cause__}). "
            "It needs qemu-utils, and a directory that libvirt can write to."
        ) from error
    return int(root.pool.info()[1]) >> 30


def _why_unenforced(connection: Remote) -> str | None:
    try:
        connection.numOfNWFilters()
    except Refused:
        return "its libvirt has no network filters. They need qemu:///system and the nwfilter driver."
    if not _bridges_pass_netfilter(connection):
        return (
            "bridged traffic does not pass through iptables. Load the module br_netfilter, and set "
            + " and ".join(f"net.bridge.{switch}" for switch in _NETFILTER_SWITCHES)
            + " to 1."
        )
    return None


def _bridges_pass_netfilter(connection: Remote) -> bool:
    """Without this libvirt installs the rules, and no packet meets them.

    It has no call that tells, so the kernel's settings are read as the files of a pool, which lasts
    until the host restarts.
    """
    name = f"{storage.ROOT_POOL}-bridge-settings"
    settings = storage.Directory.find(connection, name)
    try:
        settings = settings or storage.Directory(
            connection, connection.storagePoolCreateXML(render(storage.pool_xml(name, _BRIDGE_SETTINGS)))
        )
    except Refused:
        settings = storage.Directory.find(connection, name)  # Another check may have been quicker.
    with suppress(Refused):
        return settings is not None and all(
            b"".join(settings.read(switch)).strip() == b"1" for switch in _NETFILTER_SWITCHES
        )
    return False


def _missing_bridges(connection: Remote) -> Iterator[str]:
    try:
        present = {interface.name() for interface in connection.listAllInterfaces()}
    except Refused:  # It has no interface driver. A boot will tell.
        return
    for network, bridge in ports.bridges().items():
        if bridge not in present:
            yield f"It has no bridge {bridge}, so it cannot run servers with a port on {network}."
