"""What a backup's folder holds. `backup.json` is written last, so a folder without it is not a backup."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cloudsite.core.errors import BadRequest
from cloudsite.images.drivers import files as image_files

INDEX = "backup.json"
IMAGES = "images"
FORMAT = 1


@dataclass(frozen=True)
class Contents:
    format: int
    release: int
    """The oldest that can run on it. Before an upgrade is final, that is not the one that took it."""
    taken_at: str
    vendors: dict[str, str]
    """By database: "control", and each cell's name."""
    sealed_urls: dict[str, str]
    """Each cell's, encrypted as in the control database."""
    checksums: dict[str, str]
    missing: dict[str, str] = field(default_factory=dict)
    """The cells that were down, each with the reason. It has no dump of them."""

    def write(self, folder: Path) -> None:
        """Everything else is on the disk first. Some file systems say only then that they are full."""
        fields = asdict(self)
        if not self.missing:
            del fields["missing"]  # So that release 2 can read it.
        for name in self.checksums:
            image_files.sync(folder / name)
        (folder / INDEX).write_text(json.dumps(fields, indent=2))
        for path in (folder / INDEX, folder / IMAGES, folder):
            image_files.sync(path)


def dump_of(folder: Path, database: str) -> Path:
    return folder / f"{database}.dump"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read(folder: Path, only: str | None = None) -> Contents:
    """Reads every file, so that damage is found before anything is restored.

    With `only`, it reads just that database's. The images are those of "control".
    """
    try:
        contents = Contents(**json.loads((folder / INDEX).read_bytes()))
        needed = (name for name in contents.checksums if only in (None, _database_of(name)))
        damaged = [name for name in needed if checksum(folder / name) != contents.checksums[name]]
    except (OSError, ValueError, TypeError) as error:
        raise BadRequest(f"{folder} is not a whole backup: {error}") from None
    if contents.format != FORMAT:
        raise BadRequest(f"{folder} was written by a newer release. Restore it with that one.")
    if damaged:
        raise BadRequest(f"{folder} is damaged: {', '.join(damaged)} changed after it was written.")
    return contents


def _database_of(file: str) -> str:
    return "control" if file.startswith(f"{IMAGES}/") else file.removesuffix(".dump")
