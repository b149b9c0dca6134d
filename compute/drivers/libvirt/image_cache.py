"""Images on a host: sent once, read back and checked, then shared by every guest that boots from them.

A volume cannot be renamed, so each upload takes a name of its own, `image-DIGEST-NONCE.FORMAT`, and counts
only once an empty `.verified` file stands beside it. So a worker that dies half-way spoils nothing.
"""

import hashlib
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

import libvirt

from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from compute.drivers.errors import DriverError, UnusableImage
from compute.drivers.libvirt.connection import tolerating
from compute.drivers.libvirt.options import COPY_TIMEOUT
from compute.drivers.libvirt.storage import CHUNK, Backing, Directory
from compute.drivers.types import Guest

_VERIFIED = ".verified"
_STALL_SECONDS = 5.0
_SLOWEST_CHECK = 20 * 2**20
"""Bytes a second at which another worker is expected to read its upload back."""

_uploading: defaultdict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)


def image_of(guest: Guest) -> images.BootImage:
    try:
        image = images.bootable(SYSTEM, guest.image_id)
        image.check_fits(ram_mb=guest.size.memory_mb, disk_gb=guest.size.root_gb)
    except BadRequest as refusal:
        raise UnusableImage(refusal.message) from None
    return image


def provide(cache: Directory, image: images.BootImage) -> Backing:
    stem = _stem(image)
    if found := _verified(cache, stem):
        return found
    with _uploading[cache.connection.getURI(), stem]:
        return _wait_for_others(cache, stem, image) or _upload(cache, stem, image)


def twin(cache: Directory, guest: Guest, path: str) -> Backing | None:
    """This host's copy of the image that another keeps at `path`. None if it has none, and can get none."""
    stem = PurePosixPath(path).name.rpartition("-")[0]
    if found := _verified(cache, stem):
        return found
    with suppress(UnusableImage):
        if _stem(image := image_of(guest)) == stem:
            return provide(cache, image)
    return None


def chunks(image: images.BootImage) -> Iterator[bytes]:
    """The image's data. At its end, raises unless it was what was inspected when it was uploaded."""
    digest = hashlib.sha512()
    try:
        with image.path.open("rb") as file:
            while chunk := file.read(CHUNK):
                digest.update(chunk)
                yield chunk
    except OSError as error:
        raise UnusableImage(f"The data of image {image.id} cannot be read: {error.strerror}.") from error
    if digest.hexdigest() != image.sha512:
        raise UnusableImage(f"The data of image {image.id} does not match its checksum. Upload it again.")


def _stem(image: images.BootImage) -> str:
    return f"image-{image.sha512[:32]}"


def _verified(cache: Directory, stem: str) -> Backing | None:
    names = cache.names()
    for name in names:
        if name.startswith(f"{stem}-") and name + _VERIFIED in names:
            return _backing(cache, name)
    return None


def _wait_for_others(cache: Directory, stem: str, image: images.BootImage) -> Backing | None:
    """Wait for as long as another worker's upload makes progress."""
    sizes: dict[str, int] = {}
    gives_up_at = 0.0
    while not (found := _verified(cache, stem)):
        before, sizes = sizes, _unfinished(cache, stem)
        if sizes != before:
            checking = image.size / _SLOWEST_CHECK if image.size in sizes.values() else 0
            gives_up_at = time.monotonic() + _STALL_SECONDS + checking
        if not sizes or time.monotonic() > gives_up_at:
            return None
        time.sleep(0.25)
    return found


def _unfinished(cache: Directory, stem: str) -> dict[str, int]:
    """The sizes of the uploads under way. Those that a dead worker left long ago are deleted."""
    sizes, names = {}, cache.names()
    for name in names:
        if not name.startswith(f"{stem}-") or name.endswith(_VERIFIED) or name + _VERIFIED in names:
            continue
        with tolerating(libvirt.VIR_ERR_NO_STORAGE_VOL):
            written_at = float(cache.describe(name).findtext("target/timestamps/mtime", "inf"))
            if time.time() - written_at > 2 * COPY_TIMEOUT.value:
                cache.delete(name)
            else:
                sizes[name] = cache.size(name)
    return sizes


def _upload(cache: Directory, stem: str, image: images.BootImage) -> Backing:
    name = f"{stem}-{secrets.token_hex(4)}.{'qcow2' if image.disk_format == 'qcow2' else 'raw'}"
    try:
        cache.write(name, chunks(image))
        if _sha512(cache.read(name)) != image.sha512:
            raise DriverError(f"Image {image.id} was damaged on its way to the host.")
    except DriverError:
        with suppress(DriverError):
            cache.delete(name)
        raise
    cache.touch(name + _VERIFIED)
    return _backing(cache, name)


def _backing(cache: Directory, name: str) -> Backing:
    return Backing(f"{cache.path}/{name}", format=name.rpartition(".")[2])


def _sha512(data: Iterable[bytes]) -> str:
    digest = hashlib.sha512()
    for chunk in data:
        digest.update(chunk)
    return digest.hexdigest()
