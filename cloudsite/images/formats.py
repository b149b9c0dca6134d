"""Check that an image is what it claims to be, and that it stands alone.

A hypervisor opens whatever files an image's header names, so such an image could read the host's disk.
Only formats whose headers are checked here are accepted.
"""

import struct
from pathlib import Path

from cloudsite.core.errors import UnsupportedMediaType

DISK_FORMATS = ("raw", "qcow2", "iso")
CONTAINER_FORMATS = ("bare",)

_SIGNATURES = (
    ("qcow2", 0, b"QFI\xfb"),
    ("qed", 0, b"QED\0"),
    ("vmdk", 0, b"KDMV"),
    ("vmdk", 0, b"COWD"),
    ("vmdk", 0, b"# Disk DescriptorFile"),
    ("vhd", 0, b"conectix"),
    ("vhdx", 0, b"vhdxfile"),
    ("vdi", 64, b"\x7f\x10\xda\xbe"),
    ("luks", 0, b"LUKS\xba\xbe"),
    ("iso", 32769, b"CD001"),
    ("iso", 32769, b"BEA01"),
)
_HEAD = 64 * 1024
_QCOW2 = struct.Struct(">4xIQ4xIQI36xQ")
_EXTERNAL_DATA = 1 << 2
_HARMLESS_FEATURES = 0b11001  # Dirty, compression type and extended L2 entries.
_LARGEST_DISK = 2**62


class BadImage(UnsupportedMediaType):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The image was refused: {cause}")


def inspect(path: Path, declared: str) -> int:
    """The size of the disk that the file holds, in bytes."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    found = next((name for name, at, magic in _SIGNATURES if head.startswith(magic, at)), "raw")
    # An ISO is a raw disk too, and installers are often written to one as they are.
    if found != declared and (found, declared) != ("iso", "raw"):
        advice = f"Set disk_format to {found}." if found in DISK_FORMATS else "Convert it with qemu-img."
        raise BadImage(f"its disk_format is {declared}, but its content is {found}. {advice}")
    return _inspect_qcow2(head) if found == "qcow2" else path.stat().st_size


def _inspect_qcow2(head: bytes) -> int:
    if len(head) < _QCOW2.size:
        raise BadImage("its qcow2 header is cut short.")
    version, backing_file, cluster_bits, size, encryption, features = _QCOW2.unpack_from(head)
    if version not in (2, 3):
        raise BadImage(f"it is qcow version {version}, not 2 or 3.")
    if version == 2:
        features = 0  # Its header ends before this field.
    if backing_file:
        raise BadImage("it names a backing file. Flatten it with qemu-img convert.")
    if features & _EXTERNAL_DATA:
        raise BadImage("it names an external data file. Flatten it with qemu-img convert.")
    if encryption:
        raise BadImage("it is encrypted.")
    if features & ~_HARMLESS_FEATURES or not 9 <= cluster_bits <= 21 or size > _LARGEST_DISK:
        raise BadImage("its qcow2 header is corrupt, or uses unknown features.")
    return int(size)
