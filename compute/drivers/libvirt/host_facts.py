"""Check that a host can run guests, and measure it. The errors here are for its operator."""

import secrets
from collections.abc import Iterator
from uuid import uuid4
from xml.etree.ElementTree import Element, fromstring

import libvirt
import os_traits

from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt import bridge_checks, domains, host_hardware, identity, ports, storage, uris
from compute.drivers.libvirt.connection import Refused, Remote, connect
from compute.drivers.libvirt.hypervisor import HYPERVISOR_TYPES
from compute.drivers.libvirt.markup import element, render
from compute.drivers.libvirt.options import CPU_MODEL, OVN_BRIDGE, RESERVED_MEMORY, VLANS
from compute.drivers.protocol import HostFacts

OLDEST_LIBVIRT = 8_000_000
_VLAN_TAGS_SINCE = 11_000_000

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
    disk_gb = _disk_gb(connection)
    if storage.uses_selinux(connection):
        _require_console_log(connection)
    bridges = bridge_checks.check(connection, uri)
    return HostFacts(
        vcpus=cpus,
        memory_mb=memory_mb - RESERVED_MEMORY.value,
        disk_gb=disk_gb,
        hypervisor_type=HYPERVISOR_TYPES[kind],
        hypervisor_version=connection.getVersion(),
        address=uris.address(uri),
        traits=frozenset(
            {os_traits.HW_ARCH_X86_64, *_traits(features), *host_hardware.traits(connection, kind)}
        ),
        cpu_info={
            "arch": domains.ARCHITECTURE,
            "model": cpu.findtext("model", ""),
            "vendor": cpu.findtext("vendor", ""),
            "topology": {"cells": nodes, "sockets": sockets, "cores": cores, "threads": threads},
            "features": features,
        },
        enforces_security_groups=bridges.enforces_security_groups,
        separates_vlans=bridges.separates_vlans,
        warnings=() if kind == domains.KVM else ("It has no KVM, so its guests are emulated and slow.",),
        hostname=connection.getHostname(),
        bridge_warnings=bridges.warnings,
        storage_id=identity.storage_id(connection),
        machine_uuid=identity.machine_uuid(connection),
    )


def check_open_vswitch(uri: str) -> None:
    try:
        bridge_checks.try_card(connect(uri), *ports.ovs_socket(str(uuid4())))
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


def _require_console_log(connection: Remote) -> None:
    """It is virtlogd that writes a console's log, and SELinux keeps that out of most directories."""
    root, uuid = storage.root(connection), uuid4()
    name = f"probe-{uuid.hex[:8]}.log"
    serial = element("serial", element("log", file=f"{root.path}/{name}", append="on"), type="null")
    try:
        connection.createXML(render(domains.probe(serial, uuid)), domains.PROBE_FLAGS).destroy()
    except Refused as error:
        raise DriverError(
            f"The host cannot start a guest with its console log in {root.path} ({error.__cause__}). "
            f"Under SELinux, run `semanage fcontext -a -t virt_var_lib_t '{root.path}(/.*)?'` "
            f"and `restorecon -RF {root.path}` there while no guest runs."
        ) from error
    if name in root.names():
        root.delete(name)
