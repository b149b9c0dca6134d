"""The images that a new local cloud starts with: tiny disks that boot, greet the serial port and halt."""

from cloudsite.images.models import Image
from cloudsite.images.store import images, uploads

NAMES = ("hello", "hello-alt")

_DISK_SIZE = 2**20
_PROGRAM = bytes.fromhex(
    "fa 31c0 8ed8 fc"  # cli; xor ax, ax; mov ds, ax; cld
    "be177c baf803"  # mov si, text; mov dx, COM1
    "ac 84c0 7403"  # next: lodsb; test al, al; jz done
    "ee ebf8"  # out dx, al; jmp next
    "f4 ebfd"  # done: hlt; jmp done
)


def seed(project_id: str = "cloudsite") -> list[Image]:
    return [_seed(name, project_id) for name in NAMES]


def boot_sector(greeting: str) -> bytes:
    """A program that writes this line to the serial port, and halts."""
    return (_PROGRAM + f"{greeting}\r\n".encode()).ljust(510, b"\0") + b"\x55\xaa"


def _seed(name: str, project_id: str) -> Image:
    image = images.ensure_public(name, project_id)
    if image.size is None:
        disk = boot_sector(f"Cloudsite booted {name}.").ljust(_DISK_SIZE, b"\0")
        uploads.receive(image.id, [disk], take_over=True, within_quota=False)
        image.refresh_from_db()
    return image
