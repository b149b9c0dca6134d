"""A guest's firmware, and the file in its folder that holds its UEFI variables.

libvirt picks the host's build of OVMF, and makes the file from that build's template at the first start.
Secure boot's keys are variables too, so the file's name records whether the guest has them.
"""

import zlib
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from compute.drivers.libvirt.markup import element
from compute.drivers.libvirt.storage import Directory
from compute.drivers.machine import Firmware, Machine, SecureBoot

_PLAIN, _SECURE = "variables.fd", "variables-secure.fd"


def began_secure(folder: Directory) -> bool | None:
    """None if the guest has yet to run."""
    return _SECURE in begun if (begun := _files(folder)) else None


def system(machine: Machine, folder_path: str, *parts: Element) -> Element:
    """A domain's `os` element, for a settled machine."""
    if machine.firmware is Firmware.BIOS:
        return element("os", *parts)
    secure = machine.secure_boot is SecureBoot.REQUIRED
    enabled = "yes" if secure else "no"
    features = (element("feature", name=name, enabled=enabled) for name in ("enrolled-keys", "secure-boot"))
    return element(
        "os",
        *parts,
        element("firmware", *features),
        element("nvram", f"{folder_path}/{_SECURE if secure else _PLAIN}"),
        firmware="efi",
    )


def protection(machine: Machine) -> Element | None:
    """The CPU's system management mode, without which a guest's kernel could rewrite the keys."""
    return element("smm", state="on") if machine.secure_boot is SecureBoot.REQUIRED else None


def copy_variables(source: Directory, destination: Directory) -> None:
    for name in _files(source):
        destination.write(name, source.read(name))


def pack_variables(folder: Directory) -> bytes:
    """The file's name, a newline and its contents, which are mostly blank."""
    for name in _files(folder):
        return zlib.compress(b"".join([f"{name}\n".encode(), *folder.read(name)]))
    return b""


def unpack_variables(packed: bytes, folder: Directory, settled: Machine) -> None:
    """A guest whose secure boot was optional starts afresh on a host that has none."""
    name, _, contents = zlib.decompress(packed).partition(b"\n")
    if name.decode() == _PLAIN:
        folder.write(_PLAIN, [contents])
    elif settled.secure_boot is SecureBoot.REQUIRED:
        folder.write(_SECURE, [contents])


def rehouse(description: Element, folder: Directory) -> None:
    for variables in description.iterfind("os/nvram"):
        variables.text = f"{folder.path}/{PurePosixPath(variables.text or '').name}"


def _files(folder: Directory) -> list[str]:
    return [name for name in folder.names() if name in (_PLAIN, _SECURE)]
