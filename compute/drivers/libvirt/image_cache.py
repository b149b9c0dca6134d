"""Images on a host: sent once, read back and checked, then shared by every guest that boots from them.

A volume cannot be renamed, so each upload takes a name of its own, `image-DIGEST-NONCE.FORMAT`, and counts
only once an empty `.verified` file stands beside it. So a worker that dies half-way spoils nothing.
Another empty file for each guest that uses an image keeps it from being pruned, by any host that sees it.
"""

import hashlib
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

import libvirt

from cloudsite.images.service import BootImage
from compute.drivers.errors import DriverError, UnusableImage
from compute.drivers.libvirt import storage
from compute.drivers.libvirt.connection import Refused, tolerating
from compute.drivers.libvirt.options import COPY_TIMEOUT, IMAGE_CACHE_HOURS
from compute.drivers.libvirt.storage import CHUNK, Directory

_VERIFIED = ".verified"
_HELD = ".held-for-"
_STALL_SECONDS = 5.0
_SLOWEST_CHECK = 20 * 2**20
"""Bytes a second at which another worker is expected to read its upload back."""

_uploading: defaultdict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)


def provide(folder: Directory, image: BootImage, purpose: str = "") -> str:
    """The path of the host's copy of the image, which is kept for as long as the guest's folder is.

    One that is held for a `purpose` can be released sooner.
    """
    cache, stem, holder = storage.root(folder.connection), _stem(image), _holder(folder, purpose)
    if found := _hold(cache, stem, holder, cache.known_names()):
        return found
    with _uploading[cache.connection.getURI(), stem]:
        _wait_for_others(cache, stem, image)
        return _hold(cache, stem, holder, cache.names()) or _upload(cache, stem, image, holder)


def twin(folder: Directory, path: str, find_image: Callable[[], BootImage]) -> str | None:
    """This host's copy of the image that another keeps at `path`. None if it has none, and can get none."""
    cache, stem = storage.root(folder.connection), PurePosixPath(path).name.rpartition("-")[0]
    if found := _hold(cache, stem, _holder(folder), cache.names()):
        return found
    with suppress(UnusableImage):
        if _stem(image := find_image()) == stem:
            return provide(folder, image)
    return None


def release(folder: Directory, purpose: str = "") -> None:
    """Call this once the folder's disks are gone, or those of one purpose."""
    cache = storage.root(folder.connection)
    for name in cache.names():
        if name.endswith(_holder(folder, purpose)):
            cache.delete(name)


def discard(folder: Directory, path: str, purpose: str = "") -> None:
    """Drop an image that has proved useless to this guest, unless another guest holds it."""
    release(folder, purpose)
    with suppress(Refused):  # The pool is busy, and the image will be pruned in time.
        _delete_unless_held(storage.root(folder.connection), PurePosixPath(path).name)


def chunks(image: BootImage) -> Iterator[bytes]:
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


def _stem(image: BootImage) -> str:
    return f"image-{image.sha512[:32]}"


def _holder(folder: Directory, purpose: str = "") -> str:
    return (purpose and _HELD + purpose) + _HELD + PurePosixPath(folder.path).name


def _hold(cache: Directory, stem: str, holder: str, names: list[str]) -> str | None:
    """`names` may be out of date."""
    for name in _verified(names, stem):
        cache.touch(name + holder)
        if name + _VERIFIED in cache.names():  # Or `_prune` got there first.
            return f"{cache.path}/{name}"
    return None


def _verified(names: list[str], stem: str) -> list[str]:
    return [name for name in names if name.startswith(f"{stem}-") and name + _VERIFIED in names]


def _unfinished(names: list[str], stem: str) -> list[str]:
    ours = (name for name in names if name.startswith(f"{stem}-") and name.endswith((".raw", ".qcow2")))
    return [name for name in ours if name + _VERIFIED not in names]


def _wait_for_others(cache: Directory, stem: str, image: BootImage) -> None:
    """Wait for as long as another worker's upload makes progress."""
    sizes: list[int] = []
    gives_up_at = 0.0
    while not _verified(names := cache.names(), stem):
        before = sizes
        with tolerating(libvirt.VIR_ERR_NO_STORAGE_VOL):
            sizes = [cache.size(name) for name in _unfinished(names, stem)]
        if sizes != before:
            checking = image.size / _SLOWEST_CHECK if image.size in sizes else 0
            gives_up_at = time.monotonic() + _STALL_SECONDS + checking
        if not sizes or time.monotonic() > gives_up_at:
            return
        time.sleep(0.25)


def _upload(cache: Directory, stem: str, image: BootImage, holder: str) -> str:
    with suppress(Refused):  # The pool is busy, and the next upload will do it.
        _prune(cache)
    name = f"{stem}-{secrets.token_hex(4)}.{'qcow2' if image.disk_format == 'qcow2' else 'raw'}"
    try:
        cache.write(name, chunks(image))
        if _sha512(cache.read(name)) != image.sha512:
            raise DriverError(f"Image {image.id} was damaged on its way to the host.")
    except DriverError:
        with suppress(DriverError):
            cache.delete(name)
        raise
    cache.touch(name + holder)
    cache.touch(name + _VERIFIED)
    return f"{cache.path}/{name}"


def _prune(cache: Directory) -> None:
    """Delete the old images that no guest holds, and the uploads that a dead worker left."""

    def age(name: str) -> float:
        return time.time() - cache.modified_at(name)

    names = cache.names(fresh=True)
    for name in _verified(names, "image"):
        if not _is_held(name, names) and age(name) > IMAGE_CACHE_HOURS.value * 3600:
            _delete_unless_held(cache, name)
    for name in _unfinished(names, "image"):
        if not _is_held(name, names) and age(name) > 2 * COPY_TIMEOUT.value:
            cache.delete(name)


def _is_held(image: str, names: list[str]) -> bool:
    return any(name.startswith(image + _HELD) for name in names)


def _delete_unless_held(cache: Directory, name: str) -> None:
    # A boot marks first and then looks, and this does the same, so one of them sees the other.
    cache.delete(name + _VERIFIED)
    if _is_held(name, cache.names(fresh=True)):
        cache.touch(name + _VERIFIED)
    else:
        cache.delete(name)


def _sha512(data: Iterable[bytes]) -> str:
    digest = hashlib.sha512()
    for chunk in data:
        digest.update(chunk)
    return digest.hexdigest()
