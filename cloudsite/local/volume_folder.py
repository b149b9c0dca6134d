"""The folder in which `up --libvirt` keeps volumes. Only its owner and QEMU's user may enter it."""

import os
import pwd
import shlex
import stat
import struct
from contextlib import suppress
from pathlib import Path

DEBIAN_QEMU = 64055
"""The id that Debian and Ubuntu reserve for libvirt-qemu."""

_OWNER, _USER, _GROUP, _MASK, _OTHERS = 0x01, 0x02, 0x04, 0x10, 0x20
_ACL_VERSION, _NO_ID, _ENTER = 2, 0xFFFFFFFF, 1


def make(path: Path) -> None:
    """An access list lets QEMU in, since only root could give the folder to QEMU's group."""
    path.mkdir(mode=0o700, exist_ok=True)
    entries = [(_OWNER, 0o7, _NO_ID), (_USER, _ENTER, _qemu_user())]
    entries += [(_GROUP, 0, _NO_ID), (_MASK, _ENTER, _NO_ID), (_OTHERS, 0, _NO_ID)]
    acl = struct.pack("<I", _ACL_VERSION) + b"".join(struct.pack("<HHI", *each) for each in entries)
    with suppress(OSError):  # The file system has no access lists. The host's check then says what is wrong.
        os.setxattr(path, "system.posix_acl_access", acl)


def advice(path: Path) -> str:
    """What the operator can do about a host that cannot use it."""
    otherwise = "add storage with `manage.py storage add`."
    if closed := [str(each) for each in path.parents if not each.stat().st_mode & stat.S_IXOTH]:
        command = f"setfacl -m u:{_qemu_user()}:x {shlex.join(closed)}"
        return f"Let QEMU through with `{command}` and start again, or {otherwise}"
    return f"The next start tries again. Or {otherwise}"


def _qemu_user() -> int:
    for name in ("libvirt-qemu", "qemu"):
        with suppress(KeyError):
            return pwd.getpwnam(name).pw_uid
    return DEBIAN_QEMU
