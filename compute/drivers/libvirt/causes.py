"""libvirt's errors, in words that a server's owner can act on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from compute.drivers.errors import DriverError, UnusableImage
from compute.drivers.libvirt.connection import Refused

log = logging.getLogger(__name__)

_IN_USE = "Another guest still has one of the server's disks open."
_PLAINER = {
    "Is another process using the image": _IN_USE,
    'Failed to get "write" lock': _IN_USE,
    "No more available PCI slots": "The server has no free slot for a device. A hard reboot may add some.",
    "No space left on device": "The host's storage is full.",
    "cannot set up guest memory": "The host has too little free memory for the server.",
    "Maximum CPUs greater than": "The server has more vCPUs than its machine type allows on this host.",
}
_ABOUT_THE_HOST = ("No such file", "Permission denied", "Input/output error", "Too many open files", "memory")


@contextmanager
def in_plain_words() -> Iterator[None]:
    """Around a call that makes or opens disks, or that defines, starts or adds to a guest."""
    try:
        yield
    except Refused as error:
        for symptom, words in _PLAINER.items():
            if symptom in error.message:
                log.warning("libvirt said: %s", error.__cause__)
                raise DriverError(words) from error
        raise


@contextmanager
def blaming_image(image_id: str) -> Iterator[None]:
    """Around the making of an overlay, which is when QEMU first reads more of an image than its header."""
    try:
        yield
    except Refused as error:
        if "Could not open backing" not in error.message or any(s in error.message for s in _ABOUT_THE_HOST):
            raise
        log.warning("libvirt said: %s", error.__cause__)
        raise UnusableImage(
            f"Image {image_id} is damaged: QEMU cannot open it. Check it with qemu-img, and upload it again."
        ) from error
