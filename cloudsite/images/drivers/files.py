"""Image data on disk. Each upload writes a file of its own, so two can never mix their bytes."""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from django.conf import settings

from cloudsite.core.errors import TooLarge, Unavailable
from cloudsite.core.options import Option

DIRECTORY = Option(
    "image_dir",
    "",
    "Holds image data, and is shared by all API nodes and workers. Default: STATE_DIR/images.",
)
MAX_SIZE = Option("max_image_bytes", 64 * 2**30, "The largest image, in bytes.")


@dataclass(frozen=True, slots=True)
class Written:
    size: int
    md5: str
    sha512: str


def path(image_id: UUID, upload_id: UUID | None) -> Path:
    return directory() / f"{image_id}.{upload_id}"


def missing(image_id: UUID) -> Unavailable:
    return Unavailable(f"This node lacks the data of image {image_id}. Check {DIRECTORY.variable}.")


def check_size(size: int) -> None:
    if size > MAX_SIZE.value:
        raise TooLarge(f"The image is larger than the limit of {MAX_SIZE.value} bytes.")


def write(target: Path, chunks: Iterable[bytes]) -> Written:
    """Write the file durably. On an error the caller removes what is left."""
    size, md5, sha512 = 0, hashlib.md5(usedforsecurity=False), hashlib.sha512()
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with target.open("xb") as file:
            for chunk in chunks:
                size += len(chunk)
                check_size(size)
                md5.update(chunk)
                sha512.update(chunk)
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
        sync(target.parent)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise TooLarge("The image store is full. Delete images, or ask the operator for room.") from None
        raise
    return Written(size, md5.hexdigest(), sha512.hexdigest())


def remove(image_id: UUID, upload_id: UUID | None) -> None:
    path(image_id, upload_id).unlink(missing_ok=True)


def stored() -> Iterator[tuple[UUID, UUID]]:
    """The image and the upload of each file in the directory."""
    for file in directory().glob("*.*"):
        try:
            ids = UUID(file.stem), UUID(file.suffix[1:])
        except ValueError:
            continue
        yield ids


def directory() -> Path:
    return Path(DIRECTORY.value or settings.STATE_DIR / "images")


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
