"""Writing a small qcow2 file without qemu-img."""

import struct

_CLUSTER_BITS = 16
_CLUSTER = 1 << _CLUSTER_BITS
_UNSHARED = 1 << 63


def disk(size: int, start: bytes = b"") -> bytes:
    """A disk of up to 512 MiB that begins with `start`, of up to 64 KiB, and is otherwise blank.

    Its clusters are the header, the refcount table, that table's one block and the L1 table.
    With a `start`, an L2 table and the data follow.
    """
    header = struct.pack(">4sI12xIQ4xIQQI", b"QFI\xfb", 2, _CLUSTER_BITS, size, 1, 3 * _CLUSTER, _CLUSTER, 1)
    content = [_pointer(4, _UNSHARED), _pointer(5, _UNSHARED), start] if start else [b""]
    refcounts = struct.pack(">H", 1) * (3 + len(content))
    return b"".join(part.ljust(_CLUSTER, b"\0") for part in (header, _pointer(2), refcounts, *content))


def _pointer(cluster: int, flags: int = 0) -> bytes:
    return struct.pack(">Q", flags | cluster * _CLUSTER)
